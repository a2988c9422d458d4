import errno
import io
import struct
import subprocess

import av
import numpy as np
import pytest

from music import RATE, clip, ffmpeg, write
from rig import code_of
from tunehound.index.audio import source
from tunehound.index.audio.decoder import open_audio
from tunehound.index.errors import Code, TunehoundError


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
def test_length_whatever_the_name(wav, tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    ffmpeg("-i", wav, path)
    path = path.rename(tmp_path / "Live:1.TXT")
    assert seconds(path) == 10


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


@pytest.mark.parametrize("second_rate", [RATE, 8000])
@pytest.mark.parametrize("start", [3, 9, 14, 27])
def test_a_chained_ogg_file_in_memory_starts_where_it_is_asked_to(tmp_path, second_rate, start):
    links = [
        ffmpeg("-i", write(tmp_path / "link.wav", clip(song)), "-ar", rate, "-f", "ogg", "-")
        for song, rate in enumerate([RATE, second_rate, RATE])
    ]
    whole, _ = decoded(io.BytesIO(b"".join(links)))
    with open_audio(io.BytesIO(b"".join(links)), 1, start) as audio:
        rest = np.concatenate(list(audio.blocks))
    assert len(whole) / RATE == pytest.approx(30, abs=0.5)
    np.testing.assert_allclose(rest, whole[start * RATE :], atol=1e-4)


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
    path = write(tmp_path / "a.ogg", clip())

    def refuse(*_, **__):
        raise OSError

    monkeypatch.setattr("av.open", refuse)
    assert seconds(path) == 10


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


@pytest.mark.parametrize(
    ("name", "codec", "channels"),
    [
        *(("a.eac3", "eac3", 6), ("a.dts", "dts", 6), ("a.thd", "truehd", 2), ("a.mlp", "mlp", 2)),
        *(("a.wav", "pcm", 8), ("a.wv", "wavpack", 8), ("a.ts", "mp2", 2), ("a.avi", "mp3", 2)),
    ],
)
def test_the_codecs_of_films_and_discs(wav, tmp_path, name, codec, channels):
    ffmpeg("-i", wav, "-t", 2, "-ar", 48_000, "-ac", channels, "-strict", -2, tmp_path / name)
    samples, audio = decoded(tmp_path / name)
    assert (audio.codec, audio.channels) == (codec, channels)
    assert len(samples) / audio.rate == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("multiple", [64, 256])
def test_dsd_comes_at_a_rate_that_a_query_may_have(tmp_path, multiple):
    def chunk(name, body):
        return name + struct.pack(">Q", len(body)) + body

    rate = 44_100 * multiple
    properties = chunk(b"FS  ", struct.pack(">I", rate)) + chunk(b"CHNL", b"\0\2SLFTSRGT")
    properties += chunk(b"CMPR", b"DSD \x0enot compressed\0")
    body = chunk(b"FVER", b"\1\5\0\0") + chunk(b"PROP", b"SND " + properties)
    body += chunk(b"DSD ", b"\x69" * (rate // 8 * 2))
    (tmp_path / "a.dff").write_bytes(chunk(b"FRM8", b"DSD " + body))
    samples, audio = decoded(tmp_path / "a.dff")
    assert (audio.codec, audio.rate) == ("dsd", 352_800)
    assert len(samples) / audio.rate == pytest.approx(1, abs=0.01)


def test_the_stream_marked_as_default_is_the_one_decoded(wav, tmp_path):
    other = write(tmp_path / "other.wav", clip(1))
    marks = ("-disposition:a:0", 0, "-disposition:a:1", "default")
    ffmpeg("-i", other, "-i", wav, "-map", 0, "-map", 1, "-c", "copy", *marks, tmp_path / "a.mka")
    assert np.allclose(decoded(tmp_path / "a.mka")[0][:, 0], clip(), atol=0.001)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "wmv", "mpg", "ts", "flv", "ogv"])
def test_a_video_is_known_as_one(wav, tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    ffmpeg("-f", "lavfi", "-i", "testsrc=s=32x32", "-i", wav, "-t", 2, "-ar", 44_100, path)
    assert decoded(path)[1].video


@pytest.mark.parametrize("suffix", ["mp3", "flac", "m4a"])
def test_a_song_with_cover_art_is_no_video(wav, tmp_path, suffix):
    ffmpeg("-f", "lavfi", "-i", "testsrc=s=32x32", "-frames", 1, tmp_path / "a.png")
    cover = ("-map", 0, "-map", 1, "-c:v", "copy", "-disposition:v", "attached_pic")
    ffmpeg("-i", wav, "-i", tmp_path / "a.png", *cover, tmp_path / f"a.{suffix}")
    assert not decoded(tmp_path / f"a.{suffix}")[1].video


def test_audio_that_cannot_be_decoded_is_named_with_its_reason(wav, tmp_path):
    content = bytearray(wav.read_bytes())
    content[20:22] = b"\x77\x77"  # the codec's number
    wav.write_bytes(content)
    with pytest.raises(TunehoundError, match="codec"):
        decoded(wav)
    ffmpeg("-f", "lavfi", "-i", "testsrc=s=32x32", "-t", 1, tmp_path / "mute.mp4")
    with pytest.raises(TunehoundError, match="no audio"):
        decoded(tmp_path / "mute.mp4")


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg"])
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_failing_drive_is_not_a_damaged_file(tmp_path, monkeypatch, suffix, share):
    path = write(tmp_path / f"a.{suffix}", clip(seconds=30))

    class Drive(io.FileIO):
        def readinto(self, buffer):
            if self.tell() >= share * path.stat().st_size:
                raise OSError(errno.EIO, "Input/output error")
            return super().readinto(buffer)

    monkeypatch.setattr(source, "_Watched", type("Failing", (source._Watched, Drive), {}))
    with pytest.raises(TunehoundError, match="Input/output error") as caught:
        decoded(path)
    assert caught.value.code == Code.UNREADABLE


def test_a_shortage_of_memory_is_not_a_damaged_file(wav, monkeypatch):
    def refuse(*_, **__):
        raise av.error.MemoryError(errno.ENOMEM, "Cannot allocate memory")

    monkeypatch.setattr("av.open", refuse)
    assert code_of(decoded, wav) == Code.UNREADABLE
