import numpy as np
import pytest
from hypothesis import given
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
from tunehound.index.match import copies, shortlist
from tunehound.index.match.index import Index
from tunehound.index.match.query import Named, Query
from tunehound.index.match.segment import Segment

TIME = np.arange(10 * RATE) / RATE


def library(size):
    return index_of({n: sound(n).atoms for n in range(size)})


def ask(samples, index, speed=1, live=False):
    [verdict] = Query(live=live).feed(at_analysis_rate(samples, speed), index, last=True)
    return verdict


def is_a_at(verdict, offset=30):
    return (
        isinstance(verdict, Named) and verdict.recording == 0 and abs(verdict.offset - offset) < 0.1
    )


def tones(*hz):
    return 0.2 * sum(np.sin(2 * np.pi * f * TIME) for f in hz)


UNKNOWN = {
    "another song": lambda: clip(STRANGER),
    "pink noise": lambda: play_in_room(clip(STRANGER), RATE, -60, 0),
    "hum": lambda: tones(50, 100, 150, 250, 350) / 3,
    "speech": speech,
    "a tone": lambda: tones(440),
    "a ringing phone": lambda: tones(400, 450) * np.isin(TIME * 5 // 1 % 15, (0, 1, 3, 4)),
    "a metronome": lambda: tones(880) * np.exp(-(TIME % 0.5) * 60),
}


@pytest.mark.parametrize("size", [1, 10])
@pytest.mark.parametrize("name", UNKNOWN)
def test_unknown_sounds_get_no_name(name, size):
    assert ask(UNKNOWN[name](), library(size)).reason == "unknown"


@pytest.mark.parametrize("size", [1, 10])
def test_a_clean_clip_is_named_early(size):
    verdict = ask(clip(), library(size))
    assert is_a_at(verdict)
    assert (
        verdict.early and verdict.heard < 2 and verdict.warp == (1, 1) and verdict.match_sum > 1.85
    )
    assert 0.99 < verdict.confidence <= 1


def test_a_noisy_room():
    assert is_a_at(ask(play_in_room(clip(), RATE, 0, 0), library(10)))


def clicked():
    samples = 0.01 * clip()
    samples[800:830] = 1
    return samples


@pytest.mark.parametrize(
    "samples", [clip() / 100, np.clip(clip() * 10, -1, 1), clip() / 10 + 0.5, clicked()], ids="qcok"
)
def test_quiet_clipped_offset_or_clicked(samples):
    verdict = ask(samples, library(10))
    assert is_a_at(verdict) and verdict.heard < 2


def test_silence_even_with_a_padded_song_in_the_library():
    index = index_of({0: analysed(np.pad(clip(), 20 * RATE)).atoms, 1: analysed(0 * clip()).atoms})
    assert ask(np.zeros(10 * RATE), index).reason == "silence"
    assert is_a_at(ask(clip(), index), 20)


def test_a_muted_microphone_ends_after_ten_seconds():
    verdict = ask(np.zeros(60 * RATE), library(1), live=True)
    assert verdict.reason == "silence" and verdict.heard == pytest.approx(10, abs=0.1)


def test_silence_does_not_count_toward_a_files_ten_seconds():
    assert is_a_at(ask(np.pad(clip(), (15 * RATE, 0)), library(10)), 15)


@pytest.mark.parametrize("samples", [clip(seconds=0.05), clip(seconds=0)])
def test_too_short(samples):
    assert ask(samples, library(1)).reason == "too_short"


def test_an_empty_library():
    assert ask(clip(), Index([], {})).reason == "empty_library"


@pytest.mark.parametrize("speed", [0.84, 0.96, 0.977, 0.99, 1.01, 1.022, 1.04, 1.16])
def test_a_changed_speed_is_reported(speed):
    verdict = ask(clip(), library(10), speed)
    assert is_a_at(verdict) and verdict.warp == pytest.approx((speed, speed), abs=0.003)


@pytest.mark.parametrize("speed", [0.6, 0.75, 0.8, 1.25, 1.5])
def test_further_off_it_is_never_another_song(speed):
    verdict = ask(clip(), library(10), speed)
    assert not isinstance(verdict, Named) or verdict.recording == 0


@given(st.lists(st.integers(0, 80_000), max_size=20), st.booleans())
def test_neither_chunking_nor_putting_off_hard_work_changes_an_answer(cuts, while_easy):
    samples, index = at_analysis_rate(play_in_room(clip(), RATE, -9, 0)), library(3)
    query = Query(live=False)
    parts = np.split(samples, sorted(cuts))
    verdicts = [v for part in parts for v in query.feed(part, index, while_easy=while_easy)]
    assert verdicts + query.feed(samples[:0], index, last=True) == Query(live=False).feed(
        samples, index, last=True
    )


@pytest.mark.parametrize("others", [0, 8])
def test_versions_are_told_apart_or_both_given(others):
    cut = analysed(np.delete(song(0), slice(35 * RATE, 38 * RATE))).atoms
    index = index_of({99: cut} | {n: sound(n).atoms for n in range(1 + others)})
    apart, shared = ask(clip(), index), ask(clip(start=10), index)
    assert is_a_at(apart) and apart.heard > 5 and not apart.alternatives
    assert {shared.recording, *shared.alternatives} == {0, 99} and not shared.early


def test_many_versions_are_not_each_others_rivals():
    edits = {90 + n: analysed(song(0)[n * 1111 : (45 + n) * RATE]).atoms for n in range(7)}
    verdict = ask(clip(), index_of(edits | {n: sound(n).atoms for n in range(1, 10)}))
    assert {verdict.recording, *verdict.alternatives} == set(edits)


def test_the_offset_is_the_repeat_that_fits_best():
    muffled = play_in_room(clip(), RATE, 0, 0)
    index = index_of({0: analysed(np.concatenate([clip(1), muffled, clip(), muffled])).atoms})
    assert is_a_at(ask(clip(), index), 20)


@pytest.mark.parametrize("first", [True, False])
def test_repeats_that_begin_alike_are_told_apart(first):
    """Each part is ten whole stretches long, so the two beginnings yield the same points."""
    lead_in, true = clip(2, seconds=10.24), clip(seconds=10.24)
    other = np.concatenate([clip(seconds=2), clip(1, seconds=8.24)])
    parts = [lead_in, true, lead_in, other] if first else [lead_in, other, lead_in, true]
    index = index_of({0: analysed(np.concatenate(parts)).atoms})
    assert is_a_at(ask(clip(), index), 10.24 if first else 30.72)


@pytest.mark.parametrize("speed", [1, 1.03])
def test_a_segment_with_a_shortlist_answers_alike(speed):
    atoms = {n: sound(n).atoms for n in range(10)}
    index = index_of(atoms, lambda timeline: Segment(timeline, shortlist.build(timeline)))
    index.frames = 3 * 10**8  # as in a library too large to scan before the last look
    verdict = ask(clip(), index, speed)
    assert is_a_at(verdict) and verdict.early


@pytest.mark.parametrize("warp", [(1.08, 1), (1, 1.06), (1, 0.84), (1.16, 0.9), (0.9, 1.16)])
@pytest.mark.parametrize("in_room", [False, True])
def test_speed_and_pitch_are_found_apart(warp, in_room):
    samples = on_deck(clip(seconds=12), *warp)
    verdict = ask(play_in_room(samples, RATE, 15, 0) if in_room else samples, library(10))
    assert is_a_at(verdict) and verdict.warp == pytest.approx(warp, abs=0.012)
    assert [figure == 1 for figure in verdict.warp] == [figure == 1 for figure in warp]


@pytest.mark.parametrize("speed", [0.86, 1.08])
def test_a_speed_under_key_lock_is_mostly_waited_for(speed):
    """One second of held notes may fit the true speed as well, and is then reported so."""
    verdicts = [ask(on_deck(clip(n, 10), speed, 1), library(10)) for n in range(10)]
    assert [verdict.recording for verdict in verdicts] == list(range(10))
    assert sum(v.warp == pytest.approx((speed, 1), abs=0.01) for v in verdicts) >= 7


@pytest.mark.parametrize("seed", range(4))
def test_the_best_speed_is_kept_from_look_to_look(seed):
    verdict = ask(play_in_room(clip(), RATE, -3, seed), library(10), 1.02)
    assert is_a_at(verdict) and verdict.warp == pytest.approx((1.02, 1.02), abs=0.003)


@pytest.mark.parametrize("order", [(1, 0, 2), (0, 1, 2)])
@pytest.mark.parametrize(("hiss", "silence"), [(0.3, 9), (0.3, 20), (8.5, 0)])
def test_a_long_wait_before_a_songs_start_does_not_name_the_song_before(hiss, silence, order):
    noise = np.random.default_rng(0).normal(0, 0.01, round(hiss * RATE))
    samples = np.concatenate([noise, np.zeros(silence * RATE), clip(start=0)])
    verdict = ask(samples, index_of({n: sound(n).atoms for n in order}), live=not silence)
    assert is_a_at(verdict, -hiss - silence)


@pytest.mark.parametrize("stranger", range(5))
def test_a_whine_over_a_stranger_is_not_an_indexed_test_tone(stranger):
    index = index_of(
        {99: analysed(np.tile(tones(1000), 3)).atoms} | {n: sound(n).atoms for n in range(3)}
    )
    whine = 2 * tones(1000)
    assert ask(clip(STRANGER + stranger) / 4 + whine, index).reason == "unknown"
    assert is_a_at(ask(clip() / 4 + whine, index))


@pytest.mark.parametrize("loudness", [1, 0.6])
def test_a_song_under_a_voice_is_a_version_and_is_told_apart(loudness):
    talk, spoken = np.tile(speech(), 3), song(0).copy()
    spoken[20 * RATE : 50 * RATE] += talk * loudness * spoken.std() / talk.std()
    atoms = {99: analysed(spoken).atoms} | {n: sound(n).atoms for n in range(10)}
    assert copies.lead(atoms[99], atoms[0]) is None and copies.lead(atoms[0], atoms[99]) is None
    assert is_a_at(ask(clip(), index_of(atoms)))
    assert ask(spoken[30 * RATE : 40 * RATE], index_of(atoms)).recording == 99


@pytest.mark.parametrize("shift", [0, 100, 333])
def test_a_song_goes_before_a_set_that_holds_it_but_a_fragment_does_not(shift):
    others = {n: sound(n).atoms for n in range(10)}
    long_set = analysed(np.concatenate([song(11)[shift:], song(0), song(12)])).atoms
    verdict = ask(clip(), index_of({99: long_set} | others))
    assert is_a_at(verdict) and verdict.alternatives == (99,)
    fragment = analysed(song(0)[25 * RATE + shift : 45 * RATE]).atoms
    verdict = ask(clip(), index_of({99: fragment} | others))
    assert is_a_at(verdict) and verdict.alternatives == (99,)


def test_an_easy_query_never_runs_the_network(monkeypatch):
    monkeypatch.setattr("tunehound.index.match.excerpts.DenseSurface", None)
    assert is_a_at(ask(clip(), library(10)))


def test_hard_work_can_be_put_off():
    query, samples = Query(live=False), at_analysis_rate(play_in_room(clip(), RATE, -9, 0))
    assert query.feed(samples, library(10), last=True, while_easy=True) == []
    assert query.is_hard and len(query.looks) == 1
    assert is_a_at(*query.feed(samples[:0], library(10)))
