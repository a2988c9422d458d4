import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mutagen.flac import FLAC, CueSheet, CueSheetTrack, CueSheetTrackIndex

from music import RATE, ffmpeg, write
from tunehound.index.errors import TunehoundError
from tunehound.index.library import cuetext
from tunehound.index.library.cue import embedded_sheet, read_sheet
from tunehound.index.tags import Tags

SHEET = """\
REM GENRE "Art Rock"
REM DATE 1999/2005
REM COMMENT "ExactAudioCopy v1.0"
REM TITLE is not a command here
PERFORMER "Tide"
TITLE "Shore"
FILE "a.wav" WAVE
  TRACK 05 AUDIO
    TITLE "Reef (12" mix)"
    ISRC GBAAA9900001
    INDEX 00 00:00:00
    INDEX 01 00:00:32
  TRACK 06 AUDIO
    TITLE Kelp Forest
    PERFORMER "Guest"
    PREGAP 00:02:00
    INDEX 00 00:18:00
    INDEX 01 00:20:15
    INDEX 02 00:25:00

  TRACK 07 AUDIO
    INDEX 01 1008:30
  TRACK 08 MODE1/2352
    INDEX 01 1100:00:00
"""


@pytest.fixture
def read(tmp_path):
    def read(text=SHEET, files=("a.wav",), name="sheet.cue"):
        for file in files:
            (tmp_path / file).parent.mkdir(exist_ok=True)
            (tmp_path / file).touch()
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read_sheet(str(tmp_path / name))

    return read


def sheet_of(*files):
    """Each file is its name and the times at which its tracks start."""
    return "".join(
        f'FILE "{name}" WAVE\n' + "".join(f"TRACK 1 AUDIO\nINDEX 01 {time}\n" for time in times)
        for name, *times in files
    )


def spans(image):
    return [(track.start, track.end) for track in image.tracks]


@pytest.mark.parametrize(
    "content",
    [
        *(SHEET.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16")),
        *(SHEET.replace("\n", ending).encode() for ending in ("\r\n", "\r", " \t\n")),
        SHEET.replace("TRACK", "track").replace("INDEX 01", "index\t1").encode(),
    ],
    ids=range(7),
)
def test_spans_and_tags(read, content):
    [image] = read(content)
    assert spans(image) == [(0, 20.2), (20.2, 60_510), (60_510, None)]
    own = Tags("Shore", ("Other",), track=1, year=2020, label="Label", isrc="X", codec="pcm")
    first, second, third = image.within(60_600, own)
    assert first.tags == Tags(
        *('Reef (12" mix)', ("Tide",), "Shore", "Tide", 5, 0, "Art Rock", 1999),
        **{"label": "Label", "isrc": "GBAAA9900001", "codec": "pcm"},
    )
    assert (second.tags.title, second.tags.artist, second.tags.isrc) == ("Kelp Forest", "Guest", "")
    assert (third.position, third.end, third.tags.title) == (3, 60_600, "Track 07")


@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("cp1251", "Закрой за мной дверь, я ухожу"),
        ("cp1252", "Männer sind für immer schön"),
        ("shift_jis", "夜に駆ける 群青 ハルジオン"),
        ("gbk", "我的地盘七里香借口"),
    ],
)
def test_the_code_pages_of_windows(read, encoding, title):
    [image] = read(SHEET.replace("Kelp Forest", title).encode(encoding))
    assert image.tracks[1].tags.title == title


@pytest.mark.parametrize(
    ("named", "files"),
    [
        ("a.wav", ["a.wav", "a.flac"]),
        ("a.wav", ["a.flac", "a.mp3", "b.flac"]),
        ("C:\\Rips\\NOËL.WAV", [unicodedata.normalize("NFD", "noël.wav"), "noel.wav"]),
        ("CD1\\a.flac", ["CD1/a.flac", "a.flac"]),
        ("Range.wav", ["sheet.ape", "b.flac"]),
        ("Range.wav", ["only.wv", "cover.jpg"]),
        ("", ["only.wv"]),
    ],
)
def test_the_audio_file_is_found(read, tmp_path, named, files):
    [image] = read(SHEET.replace("a.wav", named), files)
    assert image.path == str(tmp_path / files[0])


@pytest.mark.parametrize("named", ["../outside.wav", "{}/outside.wav", "gone.wav"])
def test_a_sheet_takes_no_file_from_outside_nor_another_sheets(read, tmp_path, named):
    files = ["outside.wav", "in/two.flac", "in/two.cue"]
    with pytest.raises(TunehoundError, match="is not beside it"):
        read(SHEET.replace("a.wav", named.format(tmp_path)), files, "in/one.cue")


def test_sides_of_a_record_even_if_renamed(read, tmp_path):
    text = sheet_of(("A.wav", "0:0:0", "1:0:0"), ("B.wav", "0:12:0", "2:0:0"))
    first, second = read(text, ["Side 10.flac", "Side 9.flac"])
    assert (first.path, spans(first)) == (str(tmp_path / "Side 9.flac"), [(0, 60), (60, None)])
    assert [(track.position, track.start) for track in second.tracks] == [(3, 0), (4, 120)]


def test_a_sheet_beside_split_tracks_adds_nothing(read):
    gaps = 'FILE "1.wav" WAVE\nTRACK 01 AUDIO\nINDEX 01 0:0:0\nTRACK 02 AUDIO\nINDEX 00 3:0:0\n'
    files = ["1.wav", "2.wav", "3.wav"]
    assert read(gaps + 'FILE "2.wav" WAVE\nINDEX 01 0:0:0\n', files) == read(SHEET, files) == []


def test_a_song_hidden_before_the_first_track(read):
    [image] = read(sheet_of(("a.wav", "2:0:0", "5:0:0")))
    assert spans(image) == [(0, 120), (120, 300), (300, None)]
    assert image.tracks[0].tags.title == "Hidden track"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "no tracks"),
        (bytes(range(256)), "no tracks"),
        (" " * (1 << 20) + SHEET, "larger than 1 MB"),
        (SHEET.replace("00:20:15", "soon"), "line 18 should read"),
        (SHEET.replace("1008:30", "00:10:00"), "line 21 does not start after"),
        (SHEET.replace("INDEX 01 1008:30", ""), "line 21 has no INDEX"),
        (SHEET.replace("TRACK 07", "TRAK 07"), "line 22 gives its track a second"),
        (sheet_of(*[("a.wav", "0:0:0", "1:0:0")] * 2), "twice"),
    ],
    ids=range(8),
)
def test_a_sheet_that_cannot_be_used_says_why(read, text, reason):
    with pytest.raises(TunehoundError, match=reason):
        read(text)


def test_a_sheet_for_a_longer_file(read):
    with pytest.raises(TunehoundError, match=r"starts at 1008:30, but a\.wav ends at 1:05"):
        read()[0].within(65, Tags())


def test_embedded_as_a_tag_or_as_flacs_block(tmp_path):
    path = str(write(tmp_path / "a.flac", np.zeros(RATE)))
    assert embedded_sheet(path) is None
    flac = FLAC(path)
    flac.cuesheet = block = CueSheet(None)
    for number, second in [(1, 0), (2, 20), (170, 60)]:
        block.tracks.append(track := CueSheetTrack(number, second * RATE, bytes(12)))
        track.indexes = [CueSheetTrackIndex(0, 0), CueSheetTrackIndex(1, RATE)] * (number < 170)
    flac.metadata_blocks.append(block)
    flac.save()
    assert spans(embedded_sheet(path)) == [(0, 21), (21, None)]
    flac["CUESHEET"] = SHEET
    flac.save()
    ffmpeg("-i", path, tmp_path / "a.wv")
    for each in (path, str(tmp_path / "a.wv")):
        image = embedded_sheet(each)
        assert (image.path, image.sheet, image.tracks[1].tags.title) == (each, each, "Kelp Forest")


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(SHEET.splitlines()) | st.text(max_size=12)))
def test_any_lines_give_tracks_in_order_or_a_reason(lines):
    try:
        places = [(entry.file, entry.start) for entry in cuetext.parse("\n".join(lines)).entries]
    except TunehoundError as error:
        assert "cannot be used" in error.message
    else:
        assert places == sorted(set(places))
