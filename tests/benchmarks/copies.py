"""How often a poor encoding still counts as a copy, and how often a song under a voice does.

    python tests/benchmarks/copies.py MUSIC SPEECH

MUSIC holds MP3 files of a minute or more, such as Emotify's. SPEECH holds a folder of WAV files for
each voice, as do Debian's asterisk-core-sounds-*-wav. It needs ffmpeg.
"""

import argparse
import subprocess
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench import table
from corpus import RATE, decode
from tunehound.index.match.copies import lead
from versions import atoms_of

SONGS = 40
ENCODINGS = ("mp3", 48), ("opus", 32), ("m4a", 64)  # kbit/s, in stereo
VOICES = [(decibels, seconds) for decibels in (5, 9, 15) for seconds in (30, 10)]


def encodings(path, random):
    """Each starts a little late, so that its frames fall elsewhere."""
    for suffix, kilobits in ENCODINGS:
        with TemporaryDirectory() as folder:
            options = f"-vn -af adelay={random.integers(1000)}:all=1 -b:a {kilobits}k".split()
            copy = f"{folder}/copy.{suffix}"
            subprocess.run(["ffmpeg", "-v", "error", "-i", path, *options, copy], check=True)
            yield f"As {suffix}, at {kilobits} kbit/s", decode(copy)


def voice_overs(samples, prompts, random):
    speech, first = np.zeros(0, np.float32), random.integers(len(prompts))
    while len(speech) < 30 * RATE:
        speech, first = np.append(speech, decode(prompts[first % len(prompts)])), first + 1
    for decibels, seconds in VOICES:
        voice, spoken = speech[: seconds * RATE], samples.copy()
        start = random.integers(5 * RATE, len(samples) - len(voice) - 5 * RATE)
        passage = spoken[start : start + len(voice)]
        passage += voice * 10 ** (-decibels / 20) * passage.std() / voice.std()
        late = np.pad(spoken, (random.integers(RATE), 0))
        yield f"With a voice {decibels} dB under it, for {seconds} s", late


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("music", type=Path)
    parser.add_argument("speech", type=Path)
    options, random, counts = parser.parse_args(), np.random.default_rng(3), Counter()
    prompts = sorted(options.speech.glob("*/*.wav"))
    for path in random.permutation(sorted(options.music.rglob("*.mp3")))[:SONGS]:
        plain = atoms_of(samples := decode(path))
        for name, other in *encodings(path, random), *voice_overs(samples, prompts, random):
            counts[name] += lead(atoms_of(other), plain) is not None
    table(["The same song", f"Copies, of {SONGS}"], *counts.items())


if __name__ == "__main__":
    main()
