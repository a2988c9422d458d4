"""Streams of made-up songs, and the plays and announcements that they must give."""

import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from music import (
    RATE,
    STRANGER,
    analysed,
    at_analysis_rate,
    clip,
    index_of,
    on_deck,
    song,
    sound,
    speech,
)
from tunehound.client.synth import play_in_room
from tunehound.index.match.follow import Follower
from tunehound.index.match.plays import Play, Trail
from tunehound.index.match.query import Named, Unnamed
from tunehound.index.match.sightings import Lookout
from tunehound.index.match.unknowns import Unknown

EXTRA = 99


def library(extra=None):
    atoms = {n: sound(n).atoms for n in range(10)}
    return index_of(atoms if extra is None else atoms | {EXTRA: analysed(extra).atoms})


def followed(parts, index=None):
    return Follower().feed(at_analysis_rate(np.concatenate(parts)), index or library(), last=True)


def rows(events):
    """Return who, start and end; nobody is None."""
    closed = (
        e for e in events if isinstance(e, Unknown) or (isinstance(e, Play) and not e.is_open)
    )
    return [
        (getattr(e, "recording", None), e.start, e.end)
        for e in sorted(closed, key=lambda e: e.start)
    ]


def near(*expected, within=1):
    return [
        (who, pytest.approx(a, abs=within), pytest.approx(b, abs=within)) for who, a, b in expected
    ]


def last_play(events):
    return [event for event in events if isinstance(event, Play)][-1]


FOUR = [clip(0, 5, 40), clip(1, 0, 40), clip(STRANGER, 0, 40), clip(1, 10, 40)]


@pytest.mark.parametrize("cut", [0, 0.013, 12])
def test_each_play_and_unknown_stretch_has_its_start_and_end(cut):
    events = followed([np.concatenate(FOUR)[round(cut * RATE) :]])
    times = np.maximum(np.arange(0, 161, 40) - cut, 0)
    assert rows(events) == near(*zip((0, 1, None, 1), times, times[1:], strict=False))
    play = last_play(events)
    assert play.offset - play.start == pytest.approx(10 - 120 + cut, abs=0.1)
    assert (play.number, play.warp) == (2, (1, 1))


@settings(max_examples=4)
@given(st.lists(st.integers(0, 240_000), max_size=20))
def test_chunking_changes_nothing(cuts):
    parts, follower, index = [clip(0, 5, 15), clip(1, 0, 15)], Follower(), library()
    samples = at_analysis_rate(np.concatenate(parts))
    events = [e for part in np.split(samples, sorted(cuts)) for e in follower.feed(part, index)]
    assert events + follower.feed(samples[:0], index, last=True) == followed(parts, index)


def test_an_advert_twice_and_a_song_twice_are_two_plays_each():
    advert = clip(20, 0, 20)
    events = followed([advert, np.zeros(RATE), advert, song(0), song(0)], library(advert))
    assert rows(events) == near((EXTRA, 0, 20), (EXTRA, 21, 41), (0, 41, 101), (0, 101, 161))
    assert sum(isinstance(event, Named) for event in events) == 4


@pytest.mark.parametrize("lead", [0, 3.3])
def test_a_song_of_one_loop_is_one_play(lead):
    loop = np.tile(clip(20, 0, 8), 10)
    assert rows(followed([np.zeros(round(lead * RATE)), loop], library(loop))) == near(
        (EXTRA, lead, lead + 80)
    )


@pytest.mark.parametrize("bar", [0.9, 1.7, 2.3])
def test_a_song_that_opens_with_a_short_loop_is_one_play(bar):
    opening = np.concatenate([np.tile(clip(20, 3, bar), 8), clip(20, 20, 20)])
    events = followed([clip(STRANGER, 0, 5.2), opening], library(opening))
    assert rows(events) == near((None, 0, 5.2), (EXTRA, 5.2, 5.2 + len(opening) / RATE))


@pytest.mark.parametrize("number", [20, 21])
def test_a_stranger_that_faintly_shares_a_songs_loop_is_unknown(number):
    loop = np.tile(clip(number, 5, 2), 20)
    events = followed([clip(STRANGER, 0, 40) + 0.01 * loop], library(clip(22, 0, 40) + loop))
    assert rows(events) == near((None, 0, 40))


@pytest.mark.parametrize("silenced", [False, True])
def test_dropouts_do_not_split_a_play(silenced):
    kept = np.arange(len(song(0))) / RATE % 3 < 2.7
    heard = song(0) * kept if silenced else song(0)[kept]
    assert rows(followed([heard])) == near((0, 0, len(heard) / RATE))


def test_a_play_is_carried_through_talk_and_back_to_its_real_start():
    music, voice = song(0).copy(), np.tile(speech(), 3)
    voice *= music.std() / voice.std()
    for first, last in ((0, 20), (28, 53)):
        part = slice(first * RATE, last * RATE)
        music[part] = music[part] * 10 ** (-15 / 20) + voice[: (last - first) * RATE]
    events = followed([voice[: 10 * RATE], music])
    assert rows(events) == near((None, 0, 10), (0, 10, 70))
    assert last_play(events).offset == pytest.approx(0, abs=0.2)


@pytest.mark.parametrize(("before", "start"), [(1, 20), (STRANGER, 23)])
def test_a_song_whose_opening_is_lost_began_where_the_last_play_ended(before, start):
    music = song(0)[: 20 * RATE].copy()
    music[: 3 * RATE] = np.random.default_rng(0).normal(0, music.std(), 3 * RATE)
    assert rows(followed([clip(before, 0, 20), music]))[-1:] == near((0, start, 40))


def test_a_files_opening_silence_claims_no_other_sound():
    padded = np.pad(clip(20, 0, 20), (8 * RATE, 0))
    events = followed([clip(STRANGER, 0, 20), clip(20, 0, 20)], library(padded))
    assert rows(events) == near((None, 0, 20), (EXTRA, 20, 40))


@pytest.mark.parametrize("hz", [440, 1000, 123.4])
@pytest.mark.parametrize("number", range(3))
def test_a_song_does_not_go_on_into_a_steady_tone(number, hz):
    tone = np.rint(9000 * np.sin(2 * np.pi * hz * np.arange(25 * RATE) / RATE)) / 2**15
    assert rows(followed([clip(number, 0, 15), tone])) == near((number, 0, 15), (None, 15, 40))


def test_songs_overlap_in_a_fade():
    ramp = np.linspace(0, 1, 20 * RATE) ** 0.5
    fade = clip(0, 25, 20) * ramp[::-1] + clip(1, 10, 20) * ramp
    events = followed([clip(0, 5, 20), fade, clip(1, 30, 20)])
    assert rows(events) == near((0, 0, 40), (1, 20, 60), within=2.5)


@pytest.mark.parametrize("length", [20, 20.4, 20.8])
def test_a_jingle_is_a_play_of_its_own(length):
    jingle = clip(20, 0, 2)
    events = followed([clip(0, 0, length), jingle, clip(1, 0, 20)], library(jingle))
    assert rows(events) == near(
        (0, 0, length), (EXTRA, length, length + 2), (1, length + 2, length + 22)
    )


@pytest.mark.parametrize("length", [10, 10.3, 10.6])
def test_an_unknown_stretch_does_not_span_a_jingle(length):
    jingle = clip(20, 0, 2)
    events = followed([clip(STRANGER, 0, length), jingle, clip(STRANGER, 30)], library(jingle))
    assert rows(events) == near(
        (None, 0, length), (EXTRA, length, length + 2), (None, length + 2, length + 12)
    )


@pytest.mark.parametrize("key_lock", [False, True])
def test_a_drifting_speed_is_one_play(key_lock):
    speeds = np.linspace(1.05, 1.1, 50 * RATE)
    heard = np.interp(np.cumsum(speeds) * 4, np.arange(240 * RATE), soxr.resample(song(0), 1, 4))
    events = followed([on_deck(heard, 1, 1 / 1.075) if key_lock else heard])
    assert rows(events) == near((0, 0, 50))
    assert last_play(events).warp == pytest.approx((1.075, 1 if key_lock else 1.075), abs=0.007)


@pytest.mark.parametrize("playing", [0, EXTRA])
def test_versions_give_one_play_of_the_one_that_is_playing(playing):
    remix = np.concatenate([clip(0, 0, 30), clip(20, 0, 30)])
    events = followed([remix if playing else song(0)], library(remix))
    assert rows(events) == near((playing, 0, 60))


def sight_in_turn(monkeypatch, *recordings):
    """Let each search in turn find only one recording, as chance may when two are alike."""
    look, turns = Lookout.look, list(recordings)

    def look_for_one(self, audio, index, until, known):
        sighting = look(self, audio, index, until, index.recordings - {turns[0]} | set(known))
        if sighting and len(turns) > 1:
            turns.pop(0)
        return sighting

    monkeypatch.setattr(Lookout, "look", look_for_one)


@pytest.mark.parametrize("order", [(EXTRA, 0), (0, EXTRA), (EXTRA, EXTRA, EXTRA, 0)])
def test_a_song_goes_before_a_set_that_holds_it(monkeypatch, order):
    sight_in_turn(monkeypatch, *order)
    events = followed([clip(0, 20, 15)], library(np.concatenate([song(11), song(0), song(12)])))
    assert rows(events) == near((0, 0, 15))
    assert last_play(events).offset == pytest.approx(20, abs=1)


def test_a_version_that_shows_itself_only_later_is_no_second_play(monkeypatch):
    spoken, voice = song(0).copy(), np.tile(speech(), 2)
    spoken[15 * RATE : 35 * RATE] += 4 * voice * spoken.std() / voice.std()
    sight_in_turn(monkeypatch, 0, EXTRA)
    monkeypatch.setattr(Trail, "is_sure", True)  # or it would be sighted again before the voice
    assert rows(followed([spoken[: 40 * RATE]], library(spoken))) == near((EXTRA, 0, 40))


def test_a_removed_song_is_no_alternative_when_its_version_is_announced_again():
    follower, index = Follower(), library(np.concatenate([song(11), song(0), song(12)]))
    events = follower.feed(at_analysis_rate(np.pad(clip(0, 0, 10), (0, 8 * RATE))), index)
    events += follower.feed(at_analysis_rate(clip(0, 18, 6)), library())
    assert [e.alternatives for e in events if isinstance(e, Named)] == [(EXTRA,), ()]


@pytest.mark.parametrize("speed", [0.88, 1.06])
def test_a_turntable_changes_speed_and_pitch_alike(speed):
    warp = last_play(followed([soxr.resample(clip(0, 0, 20), speed, 1)])).warp
    assert warp.speed == warp.pitch == pytest.approx(speed, abs=0.002)


def test_a_removed_song_is_closed():
    follower = Follower()
    follower.feed(at_analysis_rate(clip(0, 0, 15)), library())
    events = follower.feed(at_analysis_rate(clip(0, 15, 5)), index_of({1: sound(1).atoms}))
    assert rows(events) == near((0, 0, 15), within=1.5)


def in_room(parts):
    return followed([play_in_room(part, RATE, 15, 0) if part.any() else part for part in parts])


def test_there_is_one_announcement_for_each_change():
    parts = [clip(0, 10, 30), clip(STRANGER, 0, 20), clip(1, 5, 20), clip(2, 0, 20), 0 * clip()]
    events = [event for event in in_room(parts) if isinstance(event, Named | Unnamed)]
    assert [getattr(e, "recording", None) for e in events] == [0, None, 1, 2, None]
    assert [e.reason for e in events if isinstance(e, Unnamed)] == ["unknown", "silence"]
    assert [e.at for e in events] == pytest.approx([0, 30, 50, 70, 90], abs=2)
    songs = [event for event in events if isinstance(event, Named)]
    assert [e.offset - e.at for e in songs] == pytest.approx([10, -45, -70], abs=0.1)
    assert all(e.heard - e.at < 8 for e in songs)


def test_a_short_shared_sample_is_neither_announced_nor_a_play():
    events = in_room([clip(STRANGER), clip(seconds=1.5), clip(STRANGER, 40)])
    assert events == [Unknown(0, pytest.approx(21.5, abs=0.5))]


def test_following_keeps_no_more_as_time_goes_on():
    follower, index = Follower(), library()
    for _ in range(3):
        assert follower.feed(at_analysis_rate(song(STRANGER)), index) == []
        assert len(follower._audio._points) < 3000 and len(follower._audio._dense._rows) < 400
        assert len(follower._seconds._surfaces) <= 60
