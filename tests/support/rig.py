"""Real processes for the tests: the daemon and the command line."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from queue import Queue
from threading import Thread
from typing import NamedTuple

import pytest

from tunehound.client import Client, Match, NoMatch, TunehoundError

TUNEHOUND = Path(sys.executable).with_name("tunehound")
PATIENCE = 180  # seconds, after which a test has hung; the first daemon compiles

# Each process has its own, below those that Linux hands out, so none is taken before it is used.
_PORTS = cycle(range(10_000, 32_000, 2)[os.getpid() % 110 * 100 :][:100])


def lack(what):
    """Skip for want of a system package, but fail in CI, which installs them all."""
    (pytest.fail if os.environ.get("TUNEHOUND_TEST_EVERYTHING") else pytest.skip)(f"needs {what}")


def need(program, package=None):
    return shutil.which(program) or lack(package or program)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def free_ports():
    """Return a loopback port whose successor is free too."""
    while True:
        port = next(_PORTS)
        with socket.socket() as first, socket.socket() as second, suppress(OSError):
            first.bind(("127.0.0.1", port))
            second.bind(("127.0.0.1", port + 1))
            return port


def answer(replies):
    [verdict] = [reply for reply in replies if isinstance(reply, Match | NoMatch)]
    return verdict


def code_of(call, *args, **kwargs):
    with pytest.raises(TunehoundError) as caught:
        call(*args, **kwargs)
    return caught.value.code


class Ran(NamedTuple):
    status: int
    raw: bytes
    errors: str

    @property
    def text(self):
        return os.fsdecode(self.raw)

    def json(self, kind=None):
        lines = map(json.loads, self.text.splitlines())
        return [line for line in lines if kind in (None, line["type"])]


def run(*arguments, env=None, timeout=PATIENCE, **options):
    command = [TUNEHOUND, *map(str, arguments)]
    done = subprocess.run(
        command, env=os.environ | (env or {}), capture_output=True, timeout=timeout, **options
    )
    assert not re.search(rb"Traceback|Warning: ", done.stderr), done.stderr.decode()
    return Ran(done.returncode, done.stdout, done.stderr.decode())


class Watched:
    """A command that runs on, and its JSON lines."""

    def __init__(self, arguments, env, **options):
        command, self._lines = [TUNEHOUND, *map(str, arguments), "--json"], Queue()
        self.process = subprocess.Popen(
            command, env=os.environ | env, stdout=subprocess.PIPE, **options
        )
        Thread(target=lambda: [*map(self._lines.put, self.process.stdout)], daemon=True).start()

    def next(self, *kinds):
        while (line := json.loads(self._lines.get(timeout=PATIENCE)))["type"] not in kinds:
            pass
        return line

    def next_after(self, cause):
        """Repeat a cause until it gives a line: a subscriber misses what precedes its joining."""
        until(lambda: cause() and not self._lines.empty())
        return json.loads(self._lines.get())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


class Daemon:
    def __init__(self, folder, *arguments):
        self.store, self.log = folder / "store", folder / "log"
        self.endpoint = f"ipc://{folder}/socket"
        self.env = {"TUNEHOUND_ENDPOINT": self.endpoint, "TUNEHOUND_STORE": str(self.store)}
        self.client = Client(self.endpoint)
        self.arguments, self.process = arguments, None

    def start(self, *arguments, prefix=(), **options):
        command = [*prefix, TUNEHOUND, "serve", *map(str, (*self.arguments, *arguments))]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                command, env=os.environ | self.env, stderr=log, **options
            )
        self.first_status = until(self.answers)
        return self

    def answers(self):
        assert not self.process or self.process.poll() is None, self.log.read_text()
        try:
            return self.client.status()
        except TunehoundError:
            return None

    def stop(self, how=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            self.process.wait(PATIENCE)
            assert "Traceback" not in self.log.read_text(), self.log.read_text()
        self.client.close()

    def restart(self, *arguments):
        self.stop()
        return self.start(*arguments)

    def run(self, *arguments, env=None, **options):
        return run(*arguments, env=self.env | (env or {}), **options)

    def watch(self, *arguments, env=None, **options):
        return Watched(arguments, self.env | (env or {}), **options)

    def children(self):
        tasks = Path(f"/proc/{self.process.pid}/task").iterdir()
        return [int(pid) for task in tasks for pid in _unless_ended(task / "children").split()]

    def workers(self):
        return [p for p in self.children() if b"spawn_main" in _unless_ended(f"/proc/{p}/cmdline")]

    def titles(self):
        return sorted(song.title for song in self.client.songs())

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


def _unless_ended(path):
    """Read from /proc, whose threads and processes may end at any moment."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(path).read_bytes()
    return b""


def has_started(worker):
    """A worker lowers its priority when it is ready for work."""
    return os.getpriority(os.PRIO_PROCESS, worker) > os.getpriority(os.PRIO_PROCESS, 0)


def is_gone(pid):
    try:
        is_zombie = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
        return is_zombie and len(os.listdir(f"/proc/{pid}/task")) == 1  # others hold its files
    except OSError:
        return True
