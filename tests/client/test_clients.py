import asyncio
import io
from threading import Event

import numpy as np
import pytest

from music import RATE, TITLES, clip, song, write
from rig import answer, code_of
from tunehound.client import Code, Gap, Recipe, TunehoundError
from tunehound.client.aio import AsyncClient
from tunehound.daemon.protocol import limits

STEREO = np.stack([clip()] * 2, axis=1)


@pytest.mark.parametrize(
    "chunks",
    [
        [clip().astype(float)],
        np.split((clip() * 32767).astype(np.int16), 10),
        [np.stack([clip()] * 8, axis=1)],
        [(clip() * 127 + 128).astype(np.uint8)],
        [clip()[:4000], Gap(RATE), clip()[4000 + RATE :]],
        [Gap(RATE), STEREO[RATE:]],
        [STEREO[:100], clip()[100:]],
        [STEREO.tolist()],
        STEREO,
    ],
    ids=["f64", "s16", "over a frame", "u8", "gap", "gap first", "mixed", "lists", "lone array"],
)
def test_a_programs_own_audio(shared, chunks):
    match = answer(shared.client.identify(chunks, RATE))
    assert (match.song.title, match.offset) == ("Alder", pytest.approx(30, abs=0.1))


@pytest.mark.parametrize(
    "chunk", [b"\1\2", [1, 2], STEREO.T, 0.5], ids=["bytes", "no scale", "transposed", "scalar"]
)
def test_a_chunk_that_would_be_misread_is_refused(shared, chunk):
    assert code_of(list, shared.client.identify([chunk], RATE)) == Code.BAD_AUDIO


def test_numbers_of_any_type(shared):
    for rate in (float(RATE), np.int64(RATE)):
        assert answer(shared.client.identify([clip()], rate)).song.title == "Alder"
    assert shared.client.find(np.int64(3)).id == 3
    assert code_of(shared.client.find, "9" * 30) == Code.NO_SUCH_SONG


def test_a_task_may_be_cancelled_while_its_file_is_being_decoded(shared, tmp_path):
    stalled, resumed = Event(), Event()

    class SlowFile(io.BytesIO):
        def read(self, size):
            if self.tell() > 20 * RATE:
                stalled.set()
                resumed.wait()
            return super().read(size)

    async def follow(client):
        file = SlowFile(write(tmp_path / "a.wav", song(0)).read_bytes())
        return [reply async for reply in client.identify_file(file, follow=True)]

    async def main():
        async with AsyncClient(shared.endpoint) as client:
            task = asyncio.create_task(follow(client))
            await asyncio.to_thread(stalled.wait)
            task.cancel()
            await asyncio.wait([task])
            resumed.set()
            assert task.cancelled() and (await client.status()).songs == len(TITLES)

    asyncio.run(main())


def test_no_more_audio_is_read_than_the_answer_needs(shared):
    chunks = iter(np.split(clip(), 100))
    answer(shared.client.identify(chunks, RATE))
    assert len(list(chunks)) > 80


def test_songs_come_page_by_page(shared, monkeypatch):
    monkeypatch.setattr(limits, "PAGE", 1)
    assert sorted(song.title for song in shared.client.songs()) == list(TITLES)


def test_the_asyncio_client_runs_calls_side_by_side(shared, tmp_path):
    async def source(number):
        for chunk in np.split(clip(number), 40):
            await asyncio.sleep(0)
            yield chunk

    async def title(replies):
        return answer([reply async for reply in replies]).song.title

    async def main():
        async with AsyncClient(shared.endpoint) as client:
            own = [title(client.identify(source(n), RATE)) for n in range(len(TITLES))]
            assert tuple(await asyncio.gather(*own)) == TITLES
            assert await title(client.identify_file(write(tmp_path / "q.wav", clip()))) == "Alder"
            assert len((await client.playlist("Oak", recipe=Recipe("stm", 3))).songs) == 3
            with pytest.raises(TunehoundError) as caught:
                await client.find(999)
            assert caught.value.code == Code.NO_SUCH_SONG

    asyncio.run(main())
