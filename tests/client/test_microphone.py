"""Real PortAudio, recording what a private PulseAudio server plays."""

import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from ctypes.util import find_library
from glob import glob

import pytest

from music import clip, write
from rig import lack, need, until


class Room:
    def __init__(self, folder):
        if not find_library("portaudio"):
            lack("libportaudio2")
        if not glob("/usr/lib/*/alsa-lib/libasound_module_pcm_pulse.so"):
            lack("libasound2-plugins")
        (folder / "alsa.conf").write_text("pcm.default { type pulse }")
        self.folder, self.server = folder, None
        self.env = {
            "XDG_RUNTIME_DIR": str(folder),
            "PULSE_SERVER": f"unix:{folder}/pulse.sock",
            "ALSA_CONFIG_PATH": str(folder / "alsa.conf"),
        }

    def start(self):
        modules = [
            f"module-native-protocol-unix socket={self.folder}/pulse.sock auth-anonymous=1",
            "module-null-sink sink_name=room rate=48000 norewinds=1",
        ]
        options = ["-n", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm"]
        self.server = self.spawn(need("pulseaudio"), *options, *(f"--load={m}" for m in modules))
        until(lambda: self.pactl("list", "sinks"))

    def stop(self):
        self.server.kill()
        self.server.wait()

    def spawn(self, *command):
        return subprocess.Popen(
            command, env=os.environ | self.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )

    def pactl(self, *arguments):
        return self.spawn(need("pactl", "pulseaudio-utils"), *arguments).communicate()[0]

    def is_recorded(self):
        return bool(self.pactl("list", "short", "source-outputs"))

    @contextmanager
    def playing(self, number):
        player = self.spawn("paplay", write(self.folder / "playing.wav", clip(number, 10, 50)))
        yield
        player.kill()
        player.wait()


@pytest.fixture
def room(scratch):
    room = Room(scratch)
    room.start()
    yield room
    room.stop()


def test_listen_names_the_song_early_and_prints_three_playlists(shared, room):
    screen, terminal = pty.openpty()
    with room.playing(0), shared.watch("listen", env=room.env, stderr=terminal) as listening:
        match = listening.next("match", "no_match", "error")
        assert match["song"]["title"] == "Alder" and match["early"] and match["heard"] < 5
        assert [listening.next("playlist")["model"] for _ in range(3)] == ["dom", "stm", "apm"]
        assert listening.process.wait(60) == 0
    shown = os.read(screen, 1 << 16).decode(errors="replace")
    assert "level █" in shown and "/1.85" in shown


def test_the_python_client_closes_the_microphone_at_the_match(shared, room):
    program = (
        "import sys; from tunehound.client import Client, Match\n"
        "for reply in Client(sys.argv[1]).listen():\n"
        "    if isinstance(reply, Match):\n"
        "        print(reply.song.title, flush=True); import time; time.sleep(60)"
    )
    with room.playing(1):
        listening = room.spawn(sys.executable, "-c", program, shared.endpoint)
        assert listening.stdout.readline() == b"Birch\n"
        until(lambda: not room.is_recorded())
        assert listening.poll() is None
        listening.kill()
        listening.wait()


def test_a_muted_microphone(shared, room):
    [line] = shared.run("listen", "--json", env=room.env).json("no_match")
    assert (line["reason"], round(line["heard"])) == ("silence", 10)


def test_a_wrong_name_or_no_device_is_one_line_with_the_devices_there_are(shared, room):
    ran = shared.run("listen", "--device", "nonesuch", env=room.env)
    assert ran.status == 4 and ran.errors.count("\n") == 1
    assert "nonesuch" in ran.errors and "(default)" in ran.errors
    room.stop()
    ran = shared.run("listen", env=room.env)
    assert ran.status == 4 and ran.errors.count("\n") == 1 and "devices: none" in ran.errors


def test_no_portaudio(shared, tmp_path):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    ran = shared.run("listen", env={"PYTHONPATH": str(tmp_path)})
    assert ran.status == 4 and "libportaudio2" in ran.errors


def test_a_device_that_dies(shared, room):
    with shared.watch("listen", env=room.env) as listening:
        listening.next("progress")
        room.stop()
        assert listening.next("error", "no_match")["code"] == "microphone"
        assert listening.process.wait(60) == 4


def test_a_listener_that_was_held_up_does_not_blame_the_device(shared, room):
    with shared.watch("listen", env=room.env) as listening:
        listening.next("progress")
        listening.process.send_signal(signal.SIGSTOP)
        time.sleep(3.5)  # the fault itself: longer than a live device is ever silent
        listening.process.send_signal(signal.SIGCONT)
        assert listening.next("error", "no_match")["type"] == "no_match"


def test_follow_outlives_the_device_and_the_daemon(stocked, room):
    with stocked.start().watch("listen", "--follow", env=room.env) as listening:
        with room.playing(0):
            assert listening.next("match")["song"]["title"] == "Alder"
        room.stop()
        assert listening.next("no_match", "match", "error")["reason"] == "silence"
        room.start()
        stocked.restart()
        with room.playing(1):
            assert listening.next("match", "error")["song"]["title"] == "Birch"
    stored = {(entry.name, type(entry).__name__) for entry in stocked.client.history()}
    assert stored >= {(os.uname().nodename, "Play"), (os.uname().nodename, "Outage")}
