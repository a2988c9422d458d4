"""Against a real supysonic; and against a stand-in for what only Navidrome does."""

import asyncio
import hashlib
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import pytest
from flask import Flask, request
from werkzeug.serving import make_server

from tunehound.client import Song
from tunehound.client.aio import AsyncClient
from tunehound.client.web.api.navidrome import find_path, similar_artists
from tunehound.client.web.navidrome.pairing import Pairing
from tunehound.client.web.navidrome.subsonic import Subsonic, Track
from tunehound.daemon.protocol.replies import ScoredSong
from tunehound.index.errors import TunehoundError
from website import Website, refusal

PASSWORD = "sésame"


@contextmanager
def serving(application):
    server = make_server("127.0.0.1", 0, application)
    Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()


def settings(url):
    values = {"URL": url, "USER": "ann", "PASSWORD": PASSWORD}
    return {f"TUNEHOUND_SUBSONIC_{name}": value for name, value in values.items()}


def test_the_three_routes_speak_a_real_servers_ids(bar, music, scratch, monkeypatch):
    from supysonic.web import create_application

    shutil.copytree(music, scratch / "elsewhere")
    (scratch / "elsewhere/Fir.flac").unlink()
    shutil.copy(bar.extras / "album/live.flac", scratch / "elsewhere")
    (scratch / "supysonic.conf").write_text(
        f"[base]\ndatabase_uri = sqlite:///{scratch}/db\n[webapp]\ncache_dir = {scratch}/cache\n"
        f"[daemon]\nsocket = {scratch}/no-daemon\n"
    )
    monkeypatch.chdir(scratch)
    for command in (
        ["user", "add", "ann", "--password", PASSWORD],
        ["folder", "add", "music", scratch / "elsewhere"],
        ["folder", "scan", "--foreground", "music"],
    ):
        subprocess.run([Path(sys.executable).with_name("supysonic-cli"), *command], check=True)
    with serving(create_application()) as url, Website(scratch, bar.env | settings(url)) as site:
        theirs = {t.title: t for t in Subsonic(url, "ann", PASSWORD).tracks()}
        oak, elm = theirs["Oak"], theirs["Elm"]

        def get(route, **parameters):
            return site.owner.get(f"/api/{route}", params=parameters).json()

        summary = get("navidrome")
        assert (summary["mapped"], summary["unmapped"], summary["examples"]) == (
            9,
            1,
            ["live.flac"],
        )
        assert "9 of Navidrome's songs map, and 1 do not" in site.log.read_text()

        mix = get("similar_tracks", item_id=oak.id, n=50, eliminate_duplicates="true", server="x")
        assert {item["title"] for item in mix} == {*theirs} - {"Oak", "live.flac"}
        assert all(theirs[i["title"]].id == i["item_id"] and 0 <= i["distance"] <= 1 for i in mix)
        assert len(get("similar_tracks", item_id=oak.id, n=3)) == 3

        def path(end, count):
            found = get("find_path", start_song_id=oak.id, end_song_id=end.id, count=count)
            return [item["item_id"] for item in found["path"]]

        for count in (5, 9, 12):  # many of our songs are not theirs, and must leave no holes
            ids = path(elm, count)
            assert (ids[0], ids[-1], len({*ids})) == (oak.id, elm.id, min(count, 9))
        assert path(oak, 5) == [oak.id]

        artists = get(
            "similar_artists", artist=oak.artist_id, n=5, include_component_matches="true"
        )
        assert {artist["artist"] for artist in artists} == {"Band 0", "Band 1", "Band 3"}
        for artist in artists:
            [pair] = artist["component_matches"]
            assert {song["author"] for song in pair["artist1_representative_songs"]} == {"Band 2"}
            others = pair["artist2_representative_songs"]
            assert {theirs[song["title"]].artist_id for song in others} == {artist["artist_id"]}
        with pytest.raises(TunehoundError, match="password"):
            [*Subsonic(url, "ann", "wrong").tracks()]


def test_artist_radio_passes_over_a_song_that_has_been_removed(bar):
    songs = [song for song in bar.client.songs() if song.album.startswith("Album")]
    tracks = {s.id: Track(s.id, s.title, s.artist, artist_id=s.artist) for s in songs}

    async def songs_by(_):
        return [10**6, songs[0].id]

    async def radio():
        directory = SimpleNamespace(songs_by=songs_by, track=tracks.get)
        async with AsyncClient(bar.endpoint) as client:
            call = SimpleNamespace(client=client, shared=SimpleNamespace(navidrome=directory))
            return await similar_artists(call, songs[0].artist)

    assert {a.artist for a in asyncio.run(radio())} == {s.artist for s in songs} - {songs[0].artist}


def test_made_up_paths_salted_logins_and_ids_that_change(bar, scratch):
    songs = [song for song in bar.client.songs() if song.album.startswith("Album")]
    navidrome, prefix = Flask("navidrome"), ["old"]

    @navidrome.post("/rest/<call>.view")
    def answer(call):
        form = request.form
        assert form["t"] == hashlib.md5((PASSWORD + form["s"]).encode()).hexdigest()
        tracks = [
            {"id": f"{prefix[0]}{s.id}", "title": s.title, "artist": s.artist, "size": s.size}
            | {"path": f"{s.artist}/{s.album}/01 - {s.title}.flac", "duration": 60, "isrc": []}
            for s in songs
        ]
        if call == "search3":  # in pages shorter than were asked for
            reply = {"searchResult3": {"song": tracks[int(form["songOffset"]) :][:4]}}
        else:
            found = [{"song": track} for track in tracks if track["id"] == form["id"]]
            reply = found[0] if found else {"error": {"code": 70}}
        return {"subsonic-response": reply}

    with serving(navidrome) as url, Website(scratch, bar.env | settings(url)) as site:
        assert site.owner.get("/api/navidrome").json()["mapped"] == len(songs) == 11
        prefix[0] = "new"
        assert len(site.owner.get(f"/api/similar_tracks?item_id=new{songs[0].id}&n=2").json()) == 2
        assert refusal(site.owner.get("/api/similar_tracks?item_id=no")) == (404, "no_such_song")


@pytest.mark.parametrize(("count", "every"), [(2, 2), (25, 10), (150, 2), (150, 5), (500, 2)])
def test_a_long_path_is_whole_though_navidrome_lacks_many_songs(count, every):
    """A library of 10,000 songs along a line, of which it has one in `every`."""

    class Library:
        async def song(self, id):
            return int(id)

        def track(self, song):
            return Track(song) if hash((song, 0)) % every == 0 else None

        def share(self):
            return 1 if count < 500 else 1 / every  # it may be far out, along one path

        async def copies(self, song):
            return [SimpleNamespace(id=song)]

        async def playlist(self, start, recipe, to, exclude):
            line = sorted({*range(start, to + 1)} - {song.id for song in exclude})
            ids = (line[n * (len(line) - 1) // (recipe.size - 1)] for n in range(recipe.size))
            songs = [ScoredSong(id, Path("/"), "", "", "", 1, "mild", False, score=1) for id in ids]
            return SimpleNamespace(songs=songs)

    call = SimpleNamespace(client=Library(), shared=SimpleNamespace(navidrome=Library()))
    ids = [int(item.item_id) for item in asyncio.run(find_path(call, "0", "9999", count)).path]
    assert ids == sorted({*ids}) and (ids[0], ids[-1], len(ids)) == (0, 9999, count)
    assert all(map(Library().track, ids[1:-1]))


@pytest.mark.parametrize(
    ("track", "song"),
    [
        (Track("", path="/music/B/Zoe\u0308/01.flac", size=5, duration=100), 2),  # retagged since
        (Track("", "Intro", "A", path="A/Live/01 - Intro.flac", size=10, duration=100), 1),
        (Track("", "Intro", "A", duration=300), 3),
        (Track("", "Intro", "A", duration=200), None),
        (Track("", path="C/01.flac", size=7, duration=100), None),  # a name alone is no proof
        (Track("", path="01.flac", size=10, duration=100), None),  # a toss-up
    ],
)
def test_songs_are_paired_only_on_evidence(track, song):
    ours = [
        Song(1, Path("/srv/A/Live/01.flac"), "Intro", "A", "", 100, "mild", False, size=10),
        Song(2, Path("/srv/B/Zoë/01.flac"), "Intro", "B", "", 100, "mild", False, size=10),
        Song(3, Path("/srv/A/Long/01.flac"), "Intro", "A", "", 301, "mild", False, size=30),
    ]
    assert Pairing(ours).song_of(track) == song
