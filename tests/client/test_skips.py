from types import SimpleNamespace

import pytest

from tunehound.client.jukebox import skips
from tunehound.client.jukebox.player import State

FIRST, SECOND = (SimpleNamespace(id=number, duration=100) for number in (1, 2))


@pytest.mark.parametrize(
    ("seen", "left", "is_skipped"),
    [
        ([(0, True, 0)], 59, True),
        ([(0, True, 0)], 61, False),
        ([(0, True, 0), (5, True, 99)], 6, False),
        ([(0, True, 0), (5, False, 5), (95, True, 5)], 100, True),
    ],
    ids=["left early", "left late", "wound to its end", "paused"],
)
def test_a_skip_goes_by_the_place_that_a_song_had_reached(monkeypatch, seen, left, is_skipped):
    def look(now, playing, elapsed, song):
        monkeypatch.setattr(skips, "time", SimpleNamespace(monotonic=lambda: now))
        return watcher.skipped(State(playing, "1", 0, elapsed, True, False), song)

    watcher = skips.Skips()
    assert not any(look(*moment, FIRST) for moment in seen)
    assert look(left, True, 0, SECOND) is (FIRST if is_skipped else None)
