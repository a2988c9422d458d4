import asyncio
import os
from contextlib import ExitStack
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import soxr

from music import RATE, clip, ffmpeg, write
from plain import Plain
from rig import PATIENCE, answer
from tunehound.daemon import downloads, drives
from tunehound.daemon.protocol import limits, requests
from tunehound.index.audio.cutter import write_flac
from tunehound.index.audio.decoder import open_audio


@pytest.mark.parametrize("kind", ["read", "songs"])
def test_clients_that_never_read_hold_up_only_themselves(shared, kind):
    with ExitStack() as stack:
        for _ in range(limits.REQUESTS // limits.REQUESTS_PER_CLIENT + 1):
            deaf = stack.enter_context(Plain(shared.endpoint, rcvhwm=1))
            for number in range(1, 1500):
                deaf.send(kind, number, song=1, offset=0)
                if number % 16 == 0:  # paced by another client, which must never be refused
                    next(shared.client.read(1))
        assert answer(shared.client.identify([clip()], RATE)).song.title == "Alder"
        assert next(shared.client.read(1)).startswith(b"fLaC")


@pytest.mark.parametrize("name", ["nas/a", "folder/a", "file", "chain/a"])
def test_a_hung_drive_holds_up_only_those_who_read_from_it(monkeypatch, tmp_path, name):
    def wait_if_hung(path):
        return not path.startswith(f"{tmp_path}/nas") or back.wait()

    def read(song, _offset):
        return wait_if_hung(os.fspath(tmp_path / ("a" if song is songs[1] else "nas/a")))

    def readlink(path, readlink=os.readlink):
        return wait_if_hung(os.fspath(path)) and readlink(path)

    def ask(number):
        return asyncio.ensure_future(reader.answer(requests.Read(number), None))

    async def main():
        hung = [ask(0) for _ in range(200)]
        for _ in range(5):  # by when the others have followed every link
            assert await ask(1)
        assert await asyncio.to_thread(lambda: "as for a playlist")
        assert not any(task.done() for task in hung)
        back.set()
        assert all(await asyncio.gather(*hung))

    back, reader = Event(), downloads.Downloads()
    songs = [SimpleNamespace(path=f"{tmp_path}/{path}", end=None) for path in (name, "a")]
    for link, target in ("folder", tmp_path / "nas"), ("file", "nas/a"), ("chain", "./folder"):
        (tmp_path / link).symlink_to(target)
    (tmp_path / "mounts").write_text(f"root / ext4\nnas:/ {tmp_path}/nas nfs\n")
    monkeypatch.setattr(drives, "_MOUNTS", tmp_path / "mounts")
    monkeypatch.setattr(os, "readlink", readlink)
    monkeypatch.setattr(downloads.views, "picked", lambda _, pick: [songs[pick.id]])
    monkeypatch.setattr(downloads, "_read", read)
    try:
        asyncio.run(asyncio.wait_for(main(), PATIENCE))
    finally:
        back.set()
        reader.close()


@pytest.mark.parametrize(
    ("name", "subtype"),
    [
        *(("a.flac", "PCM_16"), ("a.flac", "PCM_24"), ("a.wav", "PCM_16"), ("a.wv", "PCM_16")),
        *(("a.tta", "PCM_16"), ("a.mp3", "PCM_16"), ("a.ogg", "PCM_16"), ("a.m4a", "PCM_16")),
        ("a.opus", "PCM_16"),
    ],
)
def test_a_span_is_cut_to_the_sample(tmp_path, name, subtype):
    samples = soxr.resample(clip(0, 0, 12), RATE, 48_000)[:, None] * np.float32([0.9, 0.5])
    ffmpeg("-i", write(tmp_path / "source.wav", samples, 48_000, subtype), tmp_path / name)
    with open_audio(tmp_path / name, 1) as audio:
        whole = np.concatenate(list(audio.blocks))
    lossless = audio.codec in ("flac", "pcm", "wavpack", "tta")
    for start, end in [(0, 2), (0.4, 3), (7 + 13 / 75, 10), (10, 99)]:
        with (tmp_path / name).open("rb") as image, (tmp_path / "cut").open("w+b") as target:
            write_flac(image, start, end, target)
        with soundfile.SoundFile(tmp_path / "cut") as cut:
            wanted = whole[round(start * 48_000) : round(end * 48_000)]
            assert cut.frames == len(wanted)
            # AAC makes up some of its noise as it decodes.
            assert np.std(cut.read() - wanted) <= (0 if lossless else 0.05 * wanted.std())


def test_a_cover_of_several_pieces_through_each_interface(daemon, tmp_path):
    daemon.client.add(write(tmp_path / "a.flac", clip()))
    assert daemon.client.cover("a") is None
    ran = daemon.run("cover", "a", "-o", tmp_path / "none.png")
    assert ran.status == 2 and "no cover" in ran.errors and not (tmp_path / "none.png").exists()
    picture = b"\x89PNG" + np.random.default_rng(0).bytes(2 * limits.FRAME_BYTES)
    (tmp_path / "cover.png").write_bytes(picture)
    assert daemon.client.cover(1) == ("image/png", picture)
    assert daemon.run("cover", "a").raw == picture
