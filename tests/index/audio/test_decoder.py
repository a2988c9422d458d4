import subprocess

import numpy as np
import pytest

from music import RATE, clip, ffmpeg, write
from rig import code_of
from tunehound.index.audio.decoder import open_audio
from tunehound.index.errors import Code


@pytest.fixture
def wav(tmp_path):
    return write(tmp_path / "source.wav", clip())


def decoded(path):
    with open_audio(path, 1) as audio:
        return np.concatenate(list(audio.blocks)), audio


def seconds(path):
    samples, audio = decoded(path)
    return pytest.approx(len(samples) / audio.rate, abs=0.25)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_every_depth_has_full_scale_at_one(tmp_path, subtype):
    stereo = np.stack([clip(0), clip(1)], axis=1)
    samples, _ = decoded(write(tmp_path / "a.wav", stereo, subtype=subtype))
    assert np.allclose(samples, stereo, atol=0.01)


@pytest.mark.parametrize("suffix", ["mp3", "flac", "ogg", "opus", "m4a", "wma", "webm"])
def test_tags_and_length_whatever_the_name(wav, tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    ffmpeg("-i", wav, "-metadata", "title=Été", "-metadata", "artist=歌", path)
    path = path.rename(tmp_path / "Live:1.TXT")
    assert seconds(path) == 10
    assert {"title": "Été", "artist": "歌"}.items() <= decoded(path)[1].tags.items()


def test_vbr_mp3_with_no_length_header(wav, tmp_path):
    ffmpeg("-i", wav, "-q:a", 2, "-write_xing", 0, tmp_path / "a.mp3")
    assert seconds(tmp_path / "a.mp3") == 10


@pytest.mark.parametrize("form", ["mp3", "ogg"])
@pytest.mark.parametrize("second", [(RATE, 1), (44_100, 2)])
def test_joined_files_give_their_whole_length(wav, tmp_path, form, second):
    parts = [
        ffmpeg("-i", wav, "-ar", r, "-ac", c, "-f", form, "-")
        for r, c in [(RATE, 1), second, (RATE, 1)]
    ]
    (tmp_path / "joined").write_bytes(b"".join(parts))
    assert len(decoded(tmp_path / "joined")[0]) / RATE == pytest.approx(30, abs=0.5)


def test_wav_with_length_zero(wav):
    content = bytearray(wav.read_bytes())
    content[4:8] = content[40:44] = bytes(4)
    wav.write_bytes(content)
    assert seconds(wav) == 10


def test_damage_is_skipped_and_a_cut_file_ends_early(tmp_path):
    content = bytearray(write(tmp_path / "a.flac", clip()).read_bytes())
    content[30_000:31_000] = bytes(1000)
    (tmp_path / "a.flac").write_bytes(content[: len(content) * 3 // 4])
    assert 6 < len(decoded(tmp_path / "a.flac")[0]) / RATE < 8


def test_ogg_whose_comment_header_ffmpeg_refuses(tmp_path, monkeypatch):
    path = write(tmp_path / "a.ogg", clip(), title="Reef")

    def refuse(*_, **__):
        raise OSError

    monkeypatch.setattr("av.open", refuse)
    assert seconds(path) == 10
    assert decoded(path)[1].tags["title"] == "Reef"


@pytest.mark.parametrize(
    "content",
    [
        "",
        "Some notes.\n" * 500,
        "ffconcat version 1.0\nfile source.wav\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:10\n#EXTINF:10,\nsource.wav\n#EXT-X-ENDLIST\n",
    ],
)
@pytest.mark.parametrize("name", ["a.mp3", "a.m3u8"])
def test_text_is_not_audio_and_cannot_name_another_file(wav, tmp_path, monkeypatch, content, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(content)
    assert code_of(decoded, tmp_path / name) == Code.NOT_AUDIO


def test_a_missing_file_and_a_folder(tmp_path):
    assert code_of(decoded, tmp_path / "none") == Code.NOT_FOUND
    assert code_of(decoded, tmp_path) == Code.UNREADABLE


@pytest.mark.parametrize("buffering", [0, -1])
def test_a_pipe_with_or_without_a_buffer(tmp_path, buffering):
    path = write(tmp_path / "a.wav", clip())
    with (
        subprocess.Popen(["cat", path], stdout=subprocess.PIPE, bufsize=buffering) as cat,
        open_audio(cat.stdout, 1) as audio,
    ):
        assert sum(map(len, audio.blocks)) == len(clip())
