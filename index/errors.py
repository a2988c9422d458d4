"""The one exception that Tunehound raises on purpose, and its stable codes."""

from enum import StrEnum


class Code(StrEnum):
    """Why a request failed. Programs may rely on these; docs/protocol.md explains each."""

    BAD_MESSAGE = "bad_message"
    BAD_VERSION = "bad_version"
    BAD_AUDIO = "bad_audio"
    BAD_USAGE = "bad_usage"
    OUT_OF_ORDER = "out_of_order"
    TOO_LARGE = "too_large"
    NOT_FOUND = "not_found"
    UNREADABLE = "unreadable"
    NOT_AUDIO = "not_audio"
    NO_SUCH_SONG = "no_such_song"
    AMBIGUOUS_SONG = "ambiguous_song"
    NO_NCD = "no_ncd"
    NO_MODEL = "no_model"
    OFFLINE = "offline"
    FORBIDDEN = "forbidden"
    BUSY = "busy"
    TIMEOUT = "timeout"
    CANCELLED = "cancelled"
    STORE = "store"
    IN_USE = "in_use"
    WORKER = "worker"
    INTERNAL = "internal"
    NO_DAEMON = "no_daemon"
    WRONG_KEY = "wrong_key"
    MICROPHONE = "microphone"
    MPD = "mpd"
    DOWNLOAD = "download"


class TunehoundError(Exception):
    """A failure with a code for programs and a message, naming the cause, for people."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def unreadable(error: OSError) -> TunehoundError:
    """Describe the failure to open a user's file."""
    code = Code.NOT_FOUND if isinstance(error, FileNotFoundError) else Code.UNREADABLE
    return TunehoundError(code, f"cannot read it: {error.strerror}")
