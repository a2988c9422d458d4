import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import distributed
import pytest

from music import STRANGER, song, write
from rig import PATIENCE, Daemon, code_of, free_ports, until
from tunehound.client import Code
from tunehound.index.library.store import Store
from tunehound.index.ncd.table import NcdTable

DASK = Path(sys.executable).with_name("dask")


class Cluster:
    def __init__(self, folder):
        self.address, self.folder, self.processes = f"tcp://127.0.0.1:{free_ports()}", folder, {}
        self.start("scheduler", "scheduler", "--host", self.address)
        self.client = distributed.Client(self.address, timeout=PATIENCE, set_as_default=False)

    def start(self, name, *arguments):
        quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        self.processes[name] = subprocess.Popen(
            [DASK, *arguments, *quiet], cwd=self.folder, stderr=subprocess.DEVNULL
        )

    def hire(self, name):
        self.start(
            name,
            "worker",
            self.address,
            "--name",
            name,
            "--host",
            "127.0.0.1",
            "--no-nanny",
            "--nthreads",
            "1",
        )

    def with_a_worker_killed(self, work):
        self.client.wait_for_workers(2)
        with ThreadPoolExecutor() as threads:
            running = threads.submit(work)
            busy = until(
                lambda: [worker for worker, tasks in self.client.processing().items() if tasks]
            )
            self.processes[self.client.scheduler_info()["workers"][busy[0]]["name"]].kill()
        until(lambda: len(self.client.nthreads()) == 1)
        return running.result()


@pytest.fixture
def cluster(scratch):
    cluster = Cluster(scratch)
    yield cluster
    cluster.client.close()
    for process in cluster.processes.values():
        process.kill()
        process.wait()


def analyses(folder):
    with closing(Store(folder)) as store:
        sounds = sorted(song.sound for song in store.songs())
        return store.sounds.atoms(sounds), store.sounds.profiles(sounds)


def test_a_cluster_that_loses_a_worker_gives_the_local_results(cluster, stocked, scratch, music):
    cluster.hire("one")
    cluster.hire("two")
    (scratch / "far").mkdir()
    with Daemon(scratch / "far", "--cluster", cluster.address) as far:
        assert len(cluster.with_a_worker_killed(lambda: far.client.add(music))) == 10
        assert far.workers() == []
    assert analyses(far.store) == analyses(stocked.store)

    rebuild = "ncd", "rebuild", "--compressor", "flac"
    cluster.hire("three")
    assert (
        cluster.with_a_worker_killed(lambda: far.run(*rebuild, "--cluster", cluster.address)).status
        == 0
    )
    assert stocked.run(*rebuild).status == 0
    assert (
        NcdTable.load(far.store).distances.tolist()
        == NcdTable.load(stocked.store).distances.tolist()
    )


def test_a_cluster_describes_songs(cluster, stocked, wheel, scratch):
    cluster.hire("one")
    client = stocked.start("--cluster", cluster.address).client
    assert client.add_model(wheel) == [] and client.status().described == 10
    [added] = client.add(write(scratch / "new.flac", song(STRANGER)))
    assert added.song.sounds and stocked.workers() == []


def test_a_lost_scheduler_stops_the_scan_and_blames_no_file(cluster, scratch, music):
    with Daemon(scratch, "--cluster", cluster.address) as far, ThreadPoolExecutor() as threads:
        adding = threads.submit(code_of, far.client.add, music)
        until(lambda: cluster.client.who_has())
        cluster.processes["scheduler"].kill()
        assert adding.result() == Code.WORKER
        assert [failure.path for failure in far.client.status().failures] == [music]
