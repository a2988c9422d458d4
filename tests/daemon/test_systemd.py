import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import tunehound
from music import RATE, clip
from rig import PATIENCE, TUNEHOUND, Daemon, answer, need, until

UNITS = Path(__file__).parents[2] / "systemd"


@pytest.mark.parametrize("scope", ["system", "user"])
def test_the_units_are_valid(scratch, scope):
    for unit in (UNITS / scope).iterdir():
        if unit.suffix != ".sysusers":
            (scratch / unit.name).write_text(
                re.sub(r"(?<=ExecStart=)\S+", str(TUNEHOUND), unit.read_text())
            )
    verify = [need("systemd-analyze", "systemd"), f"--{scope}", "verify", "--recursive-errors=no"]
    done = subprocess.run(
        [*verify, *scratch.iterdir()],
        env=os.environ | {"XDG_RUNTIME_DIR": str(scratch)},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize(
    "name", ["tunehound.service", "tunehound-ncd.service", "tunehound-web.service"]
)
def test_the_system_services_are_hardened(name):
    security = [need("systemd-analyze", "systemd"), "security", "--offline=true", "--threshold=30"]
    done = subprocess.run([*security, UNITS / "system" / name], capture_output=True)
    assert done.returncode == 0, done.stdout.decode()


def test_socket_activation_readiness_and_watchdog(stocked, scratch):
    path = stocked.endpoint.removeprefix("ipc://")
    stocked.env["NOTIFY_SOCKET"] = str(scratch / "notify")
    passed = [f"--setenv={name}" for name in stocked.env]
    activate = [
        need("systemd-socket-activate", "systemd"),
        "-l",
        path,
        "-l",
        f"{path}.events",
        *passed,
    ]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(stocked.env["NOTIFY_SOCKET"])
        manager.settimeout(PATIENCE)
        stocked.start(prefix=activate)
        heard = set()
        until(lambda: heard.add(manager.recv(100)) or heard == {b"READY=1", b"WATCHDOG=1"})
    with stocked.watch("events") as events:
        assert (
            events.next_after(lambda: answer(stocked.client.identify([clip()], RATE)))["type"]
            == "match"
        )
    stocked.stop()
    assert os.path.exists(path)


def test_an_unprivileged_user_runs_it_from_a_read_only_install(scratch, music):
    install, state = scratch / "install", scratch / "state"
    shutil.copytree(
        Path(tunehound.__file__).parent,
        install / "tunehound",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    subprocess.run(["chmod", "-R", "a-w", install], check=True)
    state.mkdir()
    humble = []
    if os.geteuid() == 0:
        shutil.chown(state, "nobody")
        scratch.chmod(0o755)
        # It keeps one right: to read the interpreter and the music, which may lie in root's home.
        reading = [f"--{kind}-caps=+dac_read_search" for kind in ("inh", "ambient")]
        humble = [
            need("setpriv", "util-linux"),
            "--reuid=nobody",
            "--regid=nogroup",
            "--clear-groups",
            *reading,
        ]
    daemon = Daemon(state)
    daemon.env |= {
        "PYTHONPATH": str(install),
        "HOME": "/nonexistent",
        "NUMBA_CACHE_DIR": str(state / "cache"),
    }
    daemon.start(prefix=[*humble, sys.executable])
    try:
        daemon.client.add(music / "Alder.flac")
        assert answer(daemon.client.identify([clip()], RATE)).song.title == "Alder"
        assert list((state / "cache").rglob("*.nbi")) and not list(install.rglob("__pycache__"))
    finally:
        daemon.stop()
        subprocess.run(["chmod", "-R", "u+w", install], check=True)
