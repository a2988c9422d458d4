"""Olaf and audfprint, already built, with the best settings that are known for real recordings."""

import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import soundfile

from corpus import decode


class Olaf:
    """Its C core, which reads raw samples: it is never charged for decoding."""

    name = "Olaf"
    LEAST_MATCHES = 7

    def __init__(self, program, folder):
        self.program, self.folder = program, folder

    def raw(self, path):
        raw = self.folder / "raw" / "_".join(str(path).split("/")[-2:])
        if not raw.exists():
            raw.parent.mkdir(parents=True, exist_ok=True)
            decode(path).tofile(raw)
        return raw

    def call(self, verb, paths):
        """Return what it printed, and the seconds that it took."""
        pairs = [part for path in paths for part in (self.raw(path), path)]
        start = time.perf_counter()
        done = subprocess.run(
            [self.program, verb, *pairs],
            env={"HOME": self.folder},
            capture_output=True,
            text=True,
            check=True,
        )
        return done.stdout, time.perf_counter() - start

    def index(self, songs):
        shutil.rmtree(self.folder / ".olaf", ignore_errors=True)
        (self.folder / ".olaf" / "db").mkdir(parents=True)
        return self.call("store", songs)[1]

    def identify(self, clips):
        def best(clip):
            rows = re.findall(
                r"^([1-9]\d*), [\d.]+, [\d.]+, (/.*), \d+, ", self.call("query", [clip])[0], re.M
            )
            count, song = max(((int(count), song) for count, song in rows), default=(0, None))
            return song if count >= self.LEAST_MATCHES else None

        with ThreadPoolExecutor(os.cpu_count()) as threads:
            return list(threads.map(best, clips))


class Audfprint:
    """Run by this interpreter, which must have its requirements."""

    name = "audfprint"
    SETTINGS = ("--density", "100", "--fanout", "8")
    LEAST_HASHES = 30

    def __init__(self, script, folder):
        self.script, self.folder = script, folder
        folder.mkdir(parents=True, exist_ok=True)

    def call(self, verb, paths, *options):
        (self.folder / "list").write_text("".join(f"{path}\n" for path in paths))
        command = [
            sys.executable,
            self.script,
            verb,
            "--dbase",
            "songs.pklz",
            *self.SETTINGS,
            *options,
            "--list",
            "list",
        ]
        return subprocess.check_output(
            command, cwd=self.folder, text=True, stderr=subprocess.DEVNULL
        )

    def index(self, songs):
        # The FFmpeg that it calls refuses three of the songs, so it gets them all as WAV.
        self.originals = {}
        for number, song in enumerate(songs):
            soundfile.write(self.folder / f"{number}.wav", decode(song, 11_025), 11_025)
            self.originals[f"{number}.wav"] = song
        self.call("new", self.originals)

    def identify(self, clips):
        printed = self.call("match", clips, "--shifts", "4", "--ncores", str(os.cpu_count()))
        matches = re.findall(r"^Matched (\S+) .* as (\S+) at .* with +(\d+) of", printed, re.M)
        found = {clip: song for clip, song, hashes in matches if int(hashes) >= self.LEAST_HASHES}
        return [self.originals.get(found.get(str(clip))) for clip in clips]
