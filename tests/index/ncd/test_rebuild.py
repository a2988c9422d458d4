import math
import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tunehound.index.errors import Code, TunehoundError
from tunehound.index.ncd import rebuild as job
from tunehound.index.ncd import table as tables
from tunehound.index.ncd.options import NcdOptions
from tunehound.index.ncd.table import PUBLISHED, NcdTable, stamp
from tunehound.index.playlists.curator import Curator
from tunehound.index.playlists.recipe import Recipe
from tunehound.index.profile.descriptor import WEIGHTS
from tunehound.index.profile.profiler import Profile
from tunehound.index.song import Song

FAMILIES = 4


class Inline(Executor):
    def submit(self, function, *arguments):
        future = Future()
        future.set_result(function(*arguments))
        return future


def songs(count, folder=Path("/nowhere")):
    """Sounds are negative, as half of all digests are, and fall as the ids rise."""
    return [
        Song(n, str(folder / f"{n}.wav"), "", "", "", 30, 1, 0, -n, n, 0, offline=False)
        for n in range(count)
    ]


def profiles(sounds):
    """Songs of one family draw on the same timbres; their descriptors say nothing of that."""
    found = []
    for sound in sounds:
        own, family = np.random.default_rng(-sound), np.random.default_rng(-sound % FAMILIES)
        features = own.choice(family.integers(-40, 40, (6, 16), np.int8), 40).tobytes()
        descriptor = own.normal(size=len(WEIGHTS)).astype(np.float16).tobytes()
        found.append(Profile(descriptor, bytes(30), features, 0.1))
    return found


def curator(library):
    def load(sounds):
        descriptors, amplitudes, _, rms = zip(*profiles(sounds), strict=True)
        return b"".join(descriptors), b"".join(amplitudes), rms

    return Curator().updated({song.id: song for song in library}, load)


def start(folder, library, executor=None, **options):
    folder.mkdir(exist_ok=True)
    return job.rebuild(folder, library, profiles, NcdOptions(**options), executor or Inline())


def run(folder, library, executor=None, **options):
    """Rebuild, and return how much each stage had to do."""
    return {step.stage: step.total for step in start(folder, library, executor, **options)}


def assert_same_tables(one, other):
    np.testing.assert_equal(vars(NcdTable.load(one)), vars(NcdTable.load(other)))


def failure(*arguments, **options):
    with pytest.raises(TunehoundError) as caught:
        run(*arguments, **options)
    return caught.value.code


@pytest.mark.parametrize("combination", ["concatenate", "interleave"])
@pytest.mark.parametrize("model", ["dom", "stm"])
def test_playlists_follow_the_symbols(tmp_path, model, combination):
    library = songs(20)
    assert run(tmp_path, library, combination=combination)["pairs"] == 190
    recipe, table = Recipe(model, size=5, distance="ncd"), NcdTable.load(tmp_path)
    playlist = curator(library).playlist(recipe, [library[1]], table=table)
    assert [song.id % FAMILIES for song, _ in playlist] == [1] * 5
    assert all(0 < score <= 1 for _, score in playlist)


def test_songs_added_since_follow_by_sound_and_removed_ones_are_gone(tmp_path):
    run(tmp_path, songs(6))
    library, table = songs(9)[1:], NcdTable.load(tmp_path)

    def playlist(seed, to=None, distance="ncd"):
        entries = curator(library).playlist(Recipe(distance=distance), [seed], to, table=table)
        return {song.id: score for song, score in entries}

    assert [(n > 5, score == 0) for n, score in playlist(library[0]).items()] == [
        *[(False, False)] * 5,
        *[(True, True)] * 3,
    ]
    assert list(playlist(library[-1])) == list(playlist(library[-1], distance="sound"))
    assert list(playlist(library[0], to=library[-1]))[-1] == 8


def test_only_what_is_new_is_computed(tmp_path):
    assert stamp(tmp_path) is NcdTable.load(tmp_path) is None
    run(tmp_path, songs(10))
    first = stamp(tmp_path)
    assert run(tmp_path, songs(10)) == {"candidates": 10, "songs": 0, "pairs": 0}
    assert run(tmp_path, songs(12)[1:]) == {"candidates": 11, "songs": 2, "pairs": 19}
    assert stamp(tmp_path) != first
    assert not np.isnan(NcdTable.load(tmp_path).distances).any()
    assert run(tmp_path, songs(20))["pairs"] == 190  # doubled, so the symbols are learnt again
    assert run(tmp_path, songs(20), combination="interleave")["pairs"] == 190


def test_a_large_library_compares_only_neighbours(tmp_path):
    assert run(tmp_path, songs(1100), neighbours=2)["pairs"] <= 2200
    table = NcdTable.load(tmp_path)
    assert all(len(table.compared_with(-n).keys() - {-n}) == 2 for n in range(0, 1100, 50))


def test_one_song(tmp_path):
    run(tmp_path, songs(1))
    assert NcdTable.load(tmp_path).compared_with(0) == {}
    assert run(tmp_path, songs(1))["songs"] == 0


def test_worker_processes_give_the_same_table(tmp_path, monkeypatch):
    run(tmp_path / "here", songs(20))
    monkeypatch.setattr(job, "_SYMBOL_TASK", 7)
    monkeypatch.setattr(job, "_IN_FLIGHT", 3)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        run(tmp_path / "there", songs(20), pool)
    assert_same_tables(tmp_path / "here", tmp_path / "there")


def die_midway(folder):
    job._SYMBOL_TASK, job._CHECKPOINT_SECONDS, job._CHECKPOINT_SHARE = 10, 0, math.inf
    for step in start(Path(folder), songs(20)):
        if step.stage == "pairs" and step.done == 50:
            os.kill(os.getpid(), signal.SIGKILL)


def test_resumes_after_a_kill(tmp_path):
    script = "import runpy, sys; runpy.run_path(sys.argv[1])['die_midway'](sys.argv[2])"
    child = subprocess.run([sys.executable, "-c", script, __file__, tmp_path / "killed"])
    assert child.returncode == -signal.SIGKILL
    assert NcdTable.load(tmp_path / "killed") is None
    assert run(tmp_path / "killed", songs(20))["pairs"] == 140
    run(tmp_path / "whole", songs(20))
    assert_same_tables(tmp_path / "killed", tmp_path / "whole")


def test_a_second_rebuild_is_refused_and_a_stopped_one_publishes_nothing(tmp_path):
    run(tmp_path, songs(5))
    published, first = stamp(tmp_path), start(tmp_path, songs(8))
    next(step for step in first if step.stage == "pairs")
    assert failure(tmp_path, songs(8)) == Code.IN_USE
    first.close()
    assert stamp(tmp_path) == published
    assert run(tmp_path, songs(8))["songs"] == 0


def test_failures(tmp_path):
    class Broken(Executor):
        def submit(self, *_):
            future = Future()
            future.set_exception(MemoryError())
            return future

    assert failure(tmp_path, []) == Code.BAD_USAGE
    assert failure(tmp_path, songs(2), combination="mix") == Code.BAD_USAGE
    assert failure(tmp_path, songs(2), Broken()) == Code.WORKER
    (tmp_path / "ncd.tmp").mkdir()
    assert failure(tmp_path, songs(2)) == Code.STORE
    assert stamp(tmp_path) is None


def test_a_damaged_or_outdated_table_reads_as_absent_and_is_rebuilt(tmp_path, monkeypatch):
    run(tmp_path, songs(5))
    whole, table = (tmp_path / PUBLISHED).read_bytes(), NcdTable.load(tmp_path)
    for at in range(0, len(whole), 97):
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]:
            (tmp_path / PUBLISHED).write_bytes(damaged)
            np.testing.assert_equal(vars(NcdTable.load(tmp_path) or table), vars(table))
    (tmp_path / PUBLISHED).write_bytes(whole[:-30])
    assert run(tmp_path, songs(5))["pairs"] == 10
    monkeypatch.setattr(tables, "FORMAT_VERSION", tables.FORMAT_VERSION + 1)
    assert NcdTable.load(tmp_path) is None


def write_audio(song):
    """Noise for even ids, and for odd ones a tone, which compresses far better."""
    noise = np.random.default_rng(song.id).normal(0, 0.1, 44_100)
    soundfile.write(song.path, np.sin(np.arange(44_100) / 9) / 5 if song.id % 2 else noise, 44_100)


@pytest.mark.parametrize("compressor", ["bzip2", "flac", "vorbis"])
@pytest.mark.parametrize("combination", ["concatenate", "interleave", "mix"])
def test_audio_variants_skip_a_missing_file_until_it_is_back(tmp_path, compressor, combination):
    library, options = songs(3, tmp_path), {"compressor": compressor, "combination": combination}
    for song in library[:2]:
        write_audio(song)
    assert max(step.failed for step in start(tmp_path, library, **options)) == 1
    assert NcdTable.load(tmp_path).compared_with(0).keys() == {-1}
    write_audio(library[2])
    assert run(tmp_path, library, **options) == {"candidates": 3, "songs": 1, "pairs": 2}
    assert NcdTable.load(tmp_path).compared_with(0).keys() == {-1, -2}


def test_sizes_reach_the_energy_model_and_outlive_other_rebuilds(tmp_path):
    library = songs(4, tmp_path)
    for song in library:
        write_audio(song)
    assert run(tmp_path, library, sizes=True)["sizes"] == 4
    run(tmp_path, library, combination="interleave")
    recipe, table = Recipe("energy", raw=True, delta=1), NcdTable.load(tmp_path)
    playlist = curator(library).playlist(recipe, [library[0]], table=table)
    assert [song.id for song, _ in playlist] == [0, 2]
