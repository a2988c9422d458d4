import subprocess

import pytest
import soundfile

from music import analysed, sound
from rig import need
from tunehound.index.profile.speech import is_speech, sounds_spoken

TEXT = (
    "The ferry left before dawn, with nobody aboard but the cook and a crate of lemons. "
    "By noon the fog had lifted, and they could see that the island was further off than ever. "
    "She asked whether anyone had thought to bring a map. Nobody answered for a long while."
)


@pytest.mark.parametrize("voice", ["en", "de+f2"])
def test_a_reading_sounds_spoken(tmp_path, voice):
    subprocess.run([need("espeak-ng"), "-v", voice, "-w", tmp_path / "a.wav", TEXT], check=True)
    reading = analysed(*soundfile.read(tmp_path / "a.wav", dtype="float32"))
    assert sounds_spoken(reading.profile.descriptor)


def test_music_does_not():
    assert not any(sounds_spoken(sound(number).profile.descriptor) for number in range(4))


@pytest.mark.parametrize(
    ("path", "genre", "spoken", "expected"),
    [
        ("a.mp3", "Audiobook", False, True),
        ("a.mp3", "Hörbuch", False, True),
        ("a.mp3", "Rock; Spoken Word", False, True),
        ("a.M4B", "", False, True),
        ("a.mp3", "Fantasy", True, True),
        ("a.mp3", "Biography", True, True),
        ("a.mp3", "Hip-Hop", True, False),
        ("a.mp3", "Songbook", False, False),
    ],
)
def test_tags_decide_where_they_can(path, genre, spoken, expected):
    assert is_speech(path, genre, spoken) == expected
