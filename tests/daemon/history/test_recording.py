"""From what a follower finds to rows, in a real store and with no daemon."""

from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from tunehound.client import Play, Song, Unknown
from tunehound.daemon.history.clock import StreamClock
from tunehound.daemon.history.recorder import Recorder
from tunehound.daemon.history.table import Row, Table
from tunehound.daemon.protocol.requests import Period
from tunehound.index.library.database import Database, claim

T = 1_800_000_000
A, B = (Song(n, Path(f"/{n}"), f"Secret {n}", "", "", 200, "mild", False) for n in (1, 2))


@pytest.fixture
def table(tmp_path):
    with claim(tmp_path), closing(Database(tmp_path, write=True)) as database:
        yield Table(database)


def stream(table, origin, name="bar"):
    recorder = Recorder(table, table.source(name, T + origin), StreamClock(T + origin, T + origin))
    recorder.begin()
    return recorder


def hear(recorder, number, song, start, end, offset, is_open=False, finished=False):
    facts = {"song": song, "offset": offset, "speed": 1.0, "pitch": 1.0, "confidence": 1.0}
    recorder.reach(end, finished=finished)
    return recorder.note([(number, Play(start, end, open=is_open, **facts))])


def rows(table, **period):
    found = table.rows(Period(**period), None, 99)
    return [(row.song or row.kind, row.started - T, row.ended - T) for row in found]


def test_the_updates_of_a_play_are_one_row_and_two_events(table):
    recorder = stream(table, 0)
    news = [
        hear(recorder, 0, A, start, end, start, end < 20)
        for start, end in [(4, 10), (2, 15), (2, 20)]
    ]
    assert [[entry.open for entry in some] for some in news] == [[True], [], [False]]
    hear(recorder, 1, A, 21, 40, 2)
    assert rows(table) == [(1, 2, 20), (1, 21, 40)]


@pytest.mark.parametrize(
    ("origin", "offset", "expected"),
    [
        (70, 70, [(1, 0, 100), ("outage", 60, 70)]),
        (70, 20, [(1, 0, 100), ("outage", 60, 70)]),  # placed in an earlier repeat
        (50, 50, [(1, 0, 80)]),  # a station's burst reaches back before the cut
        (201, 0, [(1, 0, 60), ("outage", 60, 201), (1, 201, 231)]),  # played again
        (3600, 60, [(1, 0, 60), ("outage", 60, 3600), (1, 3600, 3630)]),
    ],
)
def test_a_play_that_was_cut_off_goes_on_in_the_next_stream(table, origin, offset, expected):
    hear(stream(table, 0), 0, A, 0, 60, 0, is_open=True)
    recorder = stream(table, origin)
    [found] = hear(recorder, 0, A, 0, 10, offset, is_open=True)
    hear(recorder, 0, A, 0, 30, offset)
    assert rows(table) == expected and found.resumed == (len(expected) < 3)


def test_an_open_unknown_stretch_is_stored_until_a_play_explains_it(table):
    def note(*spans):
        return recorder.note([(None, Unknown(a, b, open=is_open)) for a, b, is_open in spans])

    recorder = stream(table, 0)
    assert not note((0, 5, True)) + note((0, 20, True), (25, 30, True))
    assert rows(table) == [("unknown", 0, 20), ("unknown", 25, 30)]
    assert len(recorder.open_ids()) == 2
    assert [(each.end, each.open) for each in note((0, 20, False), (25, 90, True))] == [(20, False)]
    hear(recorder, 0, A, 25, 95, 0)
    assert rows(table) == [("unknown", 0, 20), (1, 25, 95)] and not recorder.open_ids()


def test_one_recording_twice_is_two_plays_and_sources_are_apart(table):
    for origin, name in ((0, "bar"), (1, "bar"), (2, "radio")):
        hear(stream(table, origin, name), 0, A, 0, 10, 30, finished=True)
    assert rows(table, name="bar") == [(1, 0, 10), (1, 1, 11)]
    assert table.totals(Period(since=T + 1), None) == [(1, 2, 20)]


def test_a_gap_is_one_outage_within_one_play(table):
    recorder = stream(table, 0)
    hear(recorder, 0, A, 0, 30, 0, is_open=True)
    recorder.lose(T + 30, T + 30.5)
    recorder.lose(T + 30.5, T + 50)
    hear(recorder, 0, A, 0, 30, 0)
    recorder.lose(T + 50, T + 75)
    recorder.resume()
    hear(recorder, 1, A, 75, 200, 75)
    hear(recorder, 2, A, 200, 230, 0)
    assert rows(table) == [(1, 0, 200), ("outage", 30, 75), (1, 200, 230)]


def test_the_top_totals_are_the_first_of_all_though_counts_tie(table):
    source = table.source("bar", T)
    for n, (song, seconds) in enumerate([(1, 5), (2, 1), (2, 1), (3, 9), (4, 7), (5, 99)]):
        row = Row(None, source.id, "play", T + n, T + n + seconds, 0, song)
        table.save(source, row, replace(A, id=song))
    expected = [(2, 2, 2), (3, 1, 9), (4, 1, 7), (1, 1, 5)]
    for top in (1, 2, 3, 9, None):
        assert table.totals(Period("bar", until=T + 5), top) == expected[:top]


def test_pages_lose_no_row_that_began_with_another(table):
    source = table.source("bar", T)
    ids = [
        table.save(source, Row(None, source.id, "unknown", T + n // 4, T + 9, 0), None).id
        for n in range(10)
    ]
    after, seen = table.before_last(Period(), 7), []
    while page := table.rows(Period(), after, 2):
        seen, after = seen + [row.id for row in page], (page[-1].started, page[-1].id)
    assert seen == ids[3:]


def test_what_is_deleted_is_gone_from_the_file(tmp_path):
    with claim(tmp_path), closing(Database(tmp_path, write=True)) as database:
        table = Table(database)
        for origin, song, name in ((0, A, "cellar"), (100, B, "bar")):
            hear(stream(table, origin, name), 0, song, 0, 10, 0)
        old = Period(until=T + 50)
        assert table.delete(old) == 1
        table.tidy(old, ())
        assert rows(table) == [(2, 100, 110)] and table.songs([1, 2]) == {2: B}
    content = (tmp_path / "library.sqlite").read_bytes()
    assert b"Secret 2" in content and b"Secret 1" not in content and b"cellar" not in content


@pytest.mark.parametrize("pace", [0.999, 1.001])
def test_a_clock_keeps_time_though_the_sound_card_does_not(pace):
    clock = StreamClock(T, T)
    holes = [clock.arrived(n, T + n * pace + n % 6, waited=0.1) for n in range(86_400)]
    assert not any(holes) and clock.at(86_400) == pytest.approx(T + 86_400 * pace, abs=0.2)


def test_a_sleep_is_a_hole_but_a_backlog_or_a_file_moves_no_time():
    asleep, behind, file = (StreamClock(T, T) for _ in range(3))
    holes = [asleep.arrived(n, T + n + 500 * (n > 100), waited=0.1) for n in range(200)]
    assert [hole for hole in holes if hole] == [(T + 100, T + 600)]
    assert (asleep.at(50), asleep.at(150)) == (T + 50, T + 650)
    for n in range(200):
        behind.arrived(n, T + n + 20, waited=0)
        file.arrived(100 * n + 100, T + n, waited=0.1)
    assert behind.origin == file.origin == T
