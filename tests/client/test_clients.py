import asyncio

import numpy as np
import pytest

from music import RATE, TITLES, clip, write
from rig import answer
from tunehound.client import Code, Gap, Recipe, TunehoundError
from tunehound.client.aio import AsyncClient
from tunehound.daemon.protocol import limits


@pytest.mark.parametrize(
    "chunks",
    [
        [clip().astype(float)],
        np.split((clip() * 32767).astype(np.int16), 10),
        [np.stack([clip()] * 8, axis=1)],
        [clip()[:4000], Gap(RATE), clip()[4000 + RATE :]],
    ],
    ids=["float64", "int16", "over a frame", "with a gap"],
)
def test_a_programs_own_audio(shared, chunks):
    match = answer(shared.client.identify(chunks, RATE))
    assert (match.song.title, match.offset) == ("Alder", pytest.approx(30, abs=0.1))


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
