import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from music import write_library
from rig import Daemon, lack
from tunehound.client import TunehoundError
from tunehound.client.model import download
from tunehound.index.model import release

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(name, "1")


@pytest.fixture(scope="session", autouse=True)
def home():
    """Keep every test away from the user's own daemon, store, settings and MPD."""
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as folder:
        for name in list(os.environ):
            if name.startswith(("TUNEHOUND_", "XDG_", "MPD_")) and "TEST" not in name:
                patch.delenv(name)
        patch.setenv("HOME", folder)
        patch.setenv("TUNEHOUND_ENDPOINT", f"ipc://{folder}/nobody")
        patch.setenv("MPD_HOST", f"{folder}/no-mpd")
        yield Path(folder)


@pytest.fixture
def scratch():
    """Like tmp_path, but short enough to hold a socket."""
    folder = Path(tempfile.mkdtemp())
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def music(tmp_path_factory):
    return write_library(tmp_path_factory.mktemp("music"))


@pytest.fixture(scope="session")
def shared(music):
    """A daemon with the usual songs, for tests that change nothing."""
    with tempfile.TemporaryDirectory() as folder, Daemon(Path(folder)) as daemon:
        daemon.client.add(music)
        yield daemon


@pytest.fixture
def daemon(scratch):
    """A daemon with an empty library."""
    with Daemon(scratch) as daemon:
        yield daemon


@pytest.fixture
def stocked(scratch, shared):
    """A daemon, not yet started, with its own copy of the usual library."""
    daemon = Daemon(scratch)
    assert shared.run("backup", daemon.store).status == 0
    yield daemon
    daemon.stop()


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """The pretrained model, as its authors publish it."""
    path = tmp_path_factory.mktemp("model") / release.WHEEL
    try:
        path.write_bytes(download())
    except TunehoundError as error:
        lack(f"the package index: {error}")
    return path
