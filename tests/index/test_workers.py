import multiprocessing
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig import PATIENCE, is_gone, until
from tunehound.index.workers import open_workers


def spawned_by(workers):
    """Return the pool's processes in the order of their starting, and its first task."""
    before = set(multiprocessing.active_children())
    task = workers.executor.submit(int, "7")
    children = sorted(set(multiprocessing.active_children()) - before, key=lambda p: p._identity)
    return [child.pid for child in children], task


def was_told_to_stop(pid):
    pending = Path(f"/proc/{pid}/status").read_text().partition("ShdPnd:")[2].split()[0]
    return int(pending, 16) >> (signal.SIGTERM - 1) & 1


def test_a_worker_that_starts_as_its_pool_stops_leaves_quietly(capfd):
    def let_the_second_go_first():
        until(lambda: was_told_to_stop(first))
        os.kill(second, signal.SIGCONT)
        until(lambda: is_gone(second))
        os.kill(first, signal.SIGKILL)

    with ThreadPoolExecutor() as threads, open_workers(2) as workers:
        (first, second), _ = spawned_by(workers)
        for pid in (first, second):
            os.kill(pid, signal.SIGSTOP)
        threads.submit(let_the_second_go_first)
    assert is_gone(first) and is_gone(second)
    assert capfd.readouterr().err == ""


def test_ctrl_c_never_reaches_a_worker(capfd):
    with open_workers(1) as workers:
        [worker], task = spawned_by(workers)
        until(lambda: os.kill(worker, signal.SIGINT) or task.done())
        assert task.result() == 7
        assert workers.executor.submit(os.getpid).result(PATIENCE) == worker
    assert capfd.readouterr().err == ""
