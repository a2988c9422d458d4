import csv
import os
import time
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jukebox import Mpd
from music import song, write
from rig import code_of
from tunehound.client import Outage, Play, Song, Total, Unknown
from tunehound.client.cli.times import parse_time
from tunehound.client.plays import formats

HOSTILE = ('=HYPERLINK("x")', 'The 12" mix', 'One"\n  TRACK 09 AUDIO\r\n', "a;=1", "\t@x", "夜\\")


def play(start, end, title="Alder", artist="Band", **fields):
    track = Song(1, Path(os.fsdecode(b"/\xff.flac")), title, artist, "", 200, "mild", False)
    return Play(start, end, **fields, song=track, offset=1.5, speed=1.06, pitch=1, confidence=0.9)


@pytest.fixture
def london(monkeypatch):
    monkeypatch.setenv("TZ", "GMT0BST,M3.5.0/1,M10.5.0")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@given(st.sampled_from(HOSTILE) | st.text())
def test_any_title_is_one_cell_of_text(title):
    entries = [play(0, 9, title, name=title), Unknown(9, 20), Outage(20, 30)]
    for lines, count in (
        (list(formats.csv_lines(entries)), 3),
        (list(formats.totals_csv_lines([Total(entries[0].song, 2, 18)])), 1),
    ):
        header, *rows = csv.reader("\n".join(lines).encode().decode().splitlines())
        assert [len(row) for row in rows] == [len(header)] * count
        parts = (part.strip() for cell in rows[0] for part in cell.split(";"))
        assert not any(part.startswith(tuple("=+-@")) for part in parts)


def test_a_play_across_the_end_of_summer_time(london):
    times = {"started": "2026-10-25T00:58:00+00:00", "ended": "2026-10-25T01:02:00+00:00"}
    [row] = csv.DictReader(formats.csv_lines([play(0, 240, 'A, "B"', name="bar", **times)]))
    assert (row["start"], row["end"]) == ("2026-10-25T01:58:00+01:00", "2026-10-25T01:02:00+00:00")
    assert (row["source"], row["seconds"], row["title"]) == ("bar", "240", 'A, "B"')


def test_times_as_people_type_them(london):
    for text in ("2026-07-01 9:30", "2026-07-01T09:30", " 2026-07-01t08:30z"):
        assert parse_time(text, "").isoformat() == "2026-07-01T09:30:00+01:00"
    assert parse_time("2026-12-01", "").isoformat() == "2026-12-01T00:00:00+00:00"
    now = datetime.now().astimezone()
    assert abs(now - timedelta(hours=12) - parse_time("12h", "")) < timedelta(minutes=1)
    assert now - timedelta(hours=26) < parse_time("23:59", "") < now + timedelta(minutes=1)
    assert parse_time("Yesterday 18:00", "").date() == now.date() - timedelta(1)
    for text in ("2026-10-25 01:30", "2026-03-29 01:30", "01/02/2026", "", "9" * 30 + "d"):
        assert code_of(parse_time, text, "--since") == "bad_usage"


def test_chapters_begin_at_zero_and_none_is_too_short():
    entries = [play(3, 70), play(50, 130, "Birch"), play(130, 132, "Jingle"), Unknown(132, 735)]
    entries += [Unknown(735, 800), play(800, 3700, "Oak\n1:00 x", ""), play(3700, 3800, "Elm")]
    assert list(formats.chapter_lines(entries)) == [
        "0:00 Band – Alder",
        "1:00 Band – Birch",
        "2:12 Unknown",
        "13:20 Oak 1:00 x",
        "1:01:40 Band – Elm",
    ]


def test_mpd_loads_a_cue_sheet_whatever_the_titles(scratch):
    titles = [*HOSTILE, "長" * 500]
    write(scratch / "music" / "my mix é.flac", song(0))
    entries = [play(7 * n + 0.2, 7 * n + 7.2, title) for n, title in enumerate(titles)]
    lines = formats.cue_lines([*entries, Unknown(49.2, 60)], "my mix é.flac")
    (scratch / "music" / "mix.cue").write_text("\n".join(lines) + "\n")
    with Mpd(scratch, scratch / "music") as player:
        player.client.load("mix.cue")
        queue = player.client.playlistinfo()
    assert [entry["title"] for entry in queue] == [
        *("=HYPERLINK(”x”)", "The 12” mix", "One”   TRACK 09 AUDIO ", "a;=1", " @x", "夜/"),
        *("長" * 200, "Unknown"),
    ]
    assert [entry["range"] for entry in queue[:2]] == ["0.000-7.200", "7.200-14.200"]
    assert {entry["file"] for entry in queue} == {"my mix é.flac"}
    assert code_of(list, formats.cue_lines(entries, 'a" b.flac')) == "bad_usage"
