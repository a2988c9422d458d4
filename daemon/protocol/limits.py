"""What the daemon refuses, and how long either side waits. docs/protocol.md lists the same."""

FRAME_BYTES = 1 << 20
DISCONNECT_BYTES = 1 << 24  # ZeroMQ drops a peer that sends a larger frame, before we see it
LIST_ITEMS = 10_000
TEXT_CHARACTERS = 4096

LOWEST_RATE, HIGHEST_RATE = 4000, 768_000
CHANNELS = 32
LOUDEST_SAMPLE = 2.0**31
GAP_SECONDS = 30  # of lost audio between two chunks
UNANSWERED_CHUNKS = 128
UNANSWERED_BYTES = 1 << 22

REQUESTS = 128  # open at once
REQUESTS_PER_CLIENT = 32
SEEDS = 100
STEERING = 10  # songs that a playlist is to stay near, and that it is to be unlike
PLAYLISTS = 8  # after one match
PAGE = 1000  # songs or plays in one reply
SOURCES = 1000
NAME_CHARACTERS = 100  # of a source
READ_BYTES = 1 << 18

ALIVE_SECONDS = 1  # between the daemon's signs of life
IDLE_SECONDS = 30  # for which a client may send no audio, or read no reply
