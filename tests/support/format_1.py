"""The files of the store in tests/index/library/format_1, which commit b463906 made.

They were added one by one, and then as the folder `music`. Cedar and the folder `Live` were
removed, and Birch's file was deleted. `answers.json` is what that daemon then said.
"""

import numpy as np

from music import RATE, clip, ffmpeg, write

MADE_IN = b"/tmp/format-1"
NAMES = (
    *("music/Alder.flac", "music/copy.wav", "music/Birch.flac", "music/album.flac"),
    *("music/.secret.flac", "music/home.mkv", ".stray.flac", "music/Live/Oak.flac"),
    "music/Cedar.flac",
)
SHEET = """FILE "album.flac" WAVE
TRACK 01 AUDIO
TITLE "Elm"
INDEX 01 00:00:00
TRACK 02 AUDIO
TITLE "Fir"
INDEX 01 00:12:00
"""


def write_all(root):
    songs, music = [clip(n, 0, 12) for n in range(9)], root / "music"
    write(music / "Alder.flac", songs[0], title="Alder", artist="Band", album="Trees", genre="Folk")
    write(music / "copy.wav", np.pad(songs[0] / 2, (RATE, 0)))
    write(music / "Birch.flac", songs[1], title="Birch")
    write(music / "Cedar.flac", songs[2], title="Cedar")
    write(music / "album.flac", np.concatenate(songs[3:5]))
    (music / "album.cue").write_text(SHEET)
    (music / "cover.jpg").write_bytes(b"\xff\xd8\xff\xe0" + bytes(500))
    write(music / ".secret.flac", songs[5])
    picture = "-f", "lavfi", "-i", "color=s=32x32:d=12"
    ffmpeg(*picture, "-i", write(root / "voice.wav", songs[6]), "-c:a", "flac", music / "home.mkv")
    write(root / ".stray.flac", songs[7], title="Maple")
    write(music / "Live" / "Oak.flac", songs[8], title="Oak")
