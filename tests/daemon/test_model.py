"""The pretrained model, from `model add` to `model remove`, with the real weights."""

import signal
import sqlite3
from contextlib import closing

from music import STRANGER, clip, song, write
from rig import answer, code_of, until
from tunehound.client import Code, Recipe
from tunehound.client.synth import RATE


def test_the_life_of_the_model(stocked, wheel, scratch):
    client = stocked.start().client
    before = client.playlist("Alder")
    assert "model add" in stocked.run("playlist", "Alder").errors
    assert code_of(client.playlist, recipe=Recipe(sounds="jazz")) == Code.NO_MODEL
    forged = scratch / "forged.whl"
    forged.write_bytes(wheel.read_bytes()[::-1])
    for bad in (forged, stocked.log):
        ran = stocked.run("model", "add", bad)
        assert ran.status == 2 and "SHA-256" in ran.errors and not client.status().model

    with stocked.watch("model", "add", wheel):
        until(lambda: client.status().model)
        assert answer(client.identify([clip()], RATE)).song.title == "Alder"
    stocked.stop(signal.SIGKILL)
    stocked.start()
    [done] = stocked.run("model", "add", "--json").json()
    assert (done["described"], done["songs"]) == (10, 10)

    [added] = client.add(write(scratch / "new.flac", song(STRANGER)))
    sound = added.song.sounds[0]
    assert added.song.id in [found.id for found in client.songs(where=f"sounds:'{sound}'")]
    assert sound in stocked.run("songs", "new", "--long").text
    assert stocked.run("playlist", "--sounds", sound, "--json").json()[0]["songs"]
    assert client.playlist("Alder").songs[1].score != before.songs[1].score

    stocked.stop()
    with closing(sqlite3.connect(stocked.store / "library.sqlite")) as database, database:
        database.execute("UPDATE embeddings SET vector = x'00'")
    stocked.start()
    until(lambda: client.status().described == 11)
    assert client.find(added.song).sounds == added.song.sounds

    client.remove(added.song)
    assert stocked.run("model", "remove").status == 0
    stocked.restart()
    assert not client.status().model and client.playlist("Alder") == before
