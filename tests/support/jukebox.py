"""A real MPD with a null output."""

import subprocess
from contextlib import suppress

import mpd

from rig import free_ports, need, until


class Mpd:
    def __init__(self, folder, music):
        self.folder, self.socket, self.port = folder, f"{folder}/mpd.sock", free_ports()
        self.env = {"MPD_HOST": f"secret@{self.socket}"}
        settings = {
            "music_directory": music,
            "db_file": folder / "db",
            "state_file": folder / "state",
            "port": self.port,
            "zeroconf_enabled": "no",
            "connection_timeout": 3600,  # or a slow test would lose `client`
            "password": "secret@read,add,control,player",
            "default_permissions": "",
        }.items()
        addresses = [("bind_to_address", a) for a in (self.socket, "127.0.0.1", f"@{self.socket}")]
        text = "".join(f'{name} "{value}"\n' for name, value in [*settings, *addresses])
        (folder / "mpd.conf").write_text(text + 'audio_output {\ntype "null"\nname "null"\n}\n')

    def start(self):
        self.process = subprocess.Popen(
            [need("mpd"), "--no-daemon", self.folder / "mpd.conf"], stderr=subprocess.DEVNULL
        )
        until(self._is_ready)

    def _is_ready(self):
        with suppress(OSError):
            self.client = mpd.MPDClient()
            self.client.connect(self.socket)
            self.client.password("secret")
            return (
                int(self.client.stats().get("songs", 0))
                and "updating_db" not in self.client.status()
            )

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def queue(self):
        return [entry["file"].removesuffix(".flac") for entry in self.client.playlistinfo()]

    def play_late(self, place):
        """Play a song from where leaving it is no skip, however late a DJ looks."""
        [entry] = self.client.playlistinfo(place)
        self.client.seek(place, 0.61 * float(entry["duration"]))

    def advance(self):
        self.play_late(int(self.client.status()["song"]) + 1)

    def ahead(self):
        status = self.client.status()
        return int(status["playlistlength"]) - int(status["song"]) - 1

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
