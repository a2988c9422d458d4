import asyncio
import io
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import msgpack
import numpy as np
import pytest
import zmq

from music import RATE, TITLES, clip, song, write
from rig import answer, code_of
from tunehound.client import Client, Code, Gap, Playlist, Recipe, TunehoundError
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


def test_what_is_neither_a_path_nor_a_binary_file_is_refused(shared, tmp_path):
    path = write(tmp_path / "q.wav", clip())
    with path.open() as text, path.open("rb") as closed:
        closed.close()
        for file in (path.read_bytes(), bytearray(4), None, 3, text, closed):
            assert code_of(list, shared.client.identify_file(file)) == Code.BAD_USAGE
    assert code_of(shared.client.find, b"Oak") == Code.BAD_USAGE


def test_songs_are_excluded_by_any_of_their_names(shared, music, tmp_path):
    def titles(exclude):
        replies = shared.client.identify_file(path, exclude=exclude, playlists=[Recipe()])
        [made] = [reply for reply in replies if isinstance(reply, Playlist)]
        return {song.title for song in made.songs}

    path, find = write(tmp_path / "q.wav", clip()), shared.client.find
    names = [find("Birch"), np.int64(find("Elm").id), "oak", music / "Fir.flac"]
    assert titles(names) == set(TITLES) - {"Birch", "Elm", "Oak", "Fir"}
    assert titles("oak") == titles(find("Oak")) == set(TITLES) - {"Oak"}


def test_replies_and_events_of_a_newer_daemon_are_passed_over(scratch):
    def message(request_id, kind, **fields):
        return msgpack.packb({"v": 1, "id": request_id, "type": kind, **fields})

    endpoint = f"ipc://{scratch}/socket"
    with (
        zmq.Context.instance().socket(zmq.ROUTER) as requests,
        zmq.Context.instance().socket(zmq.XPUB) as events,
        Client(endpoint) as client,
        ThreadPoolExecutor() as threads,
    ):
        requests.bind(endpoint)
        events.bind(f"{endpoint}.events")
        patterns = threads.submit(client.patterns, 1, 2)
        peer, _ = requests.recv_multipart()
        for reply in (message(1, "hint"), message(1, "patterns", count=7, patterns=[])):
            requests.send_multipart([peer, reply])
        requests.send_multipart([peer, message(1, "done")])
        assert patterns.result().count == 7

        event = threads.submit(next, client.events())
        events.recv()  # the subscription
        events.send(message(0, "applause"))
        for reason in ("too_loud", "silence"):
            events.send(message(0, "no_match", at=0, heard=1, reason=reason))
        assert event.result().reason == "silence"
