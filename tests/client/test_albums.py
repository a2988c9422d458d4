"""Albums in one file, through the commands and a real MPD."""

import io
import tempfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from mutagen.flac import FLAC

from jukebox import Mpd
from music import RATE, clip, write
from rig import Daemon

SECONDS = 30
COVER = b"\x89PNG" + bytes(50_000)
# Each album's songs, the name after FILE, and the URI by which MPD should get its second track.
ALBUMS = {
    "plain": ((0, 1, 2), "plain.flac", "cd/plain.cue/track0002"),
    "top": ((12, 13, 14), "top.flac", "top.flac"),  # MPD lists its tracks, but cannot play them
    "packed": ((3, 4, 5), "packed.wav", "cd/packed.flac"),  # MPD finds no such file
    "embedded": ((6, 7, 8), "", "cd/embedded.flac"),
    "hidden": ((9, 10, 11), "hidden.flac", "cd/hidden.flac"),  # MPD joins its first two
}


def sheet(name):
    tracks = list(enumerate(ALBUMS[name][0]))[name == "hidden" :]
    return f'PERFORMER "Various"\nTITLE "{name}"\nFILE "{ALBUMS[name][1]}" WAVE\n' + "".join(
        f'TRACK {place + 5:02} AUDIO\nTITLE "Tune {chr(65 + number)}"\nPERFORMER "Band {number}"\n'
        + f'SONGWRITER "Dvořák"\nISRC GBAAA99000{number:02}\n'
        + "INDEX 00 00:00:00\n" * (number == 10)
        + f"INDEX 01 {place * SECONDS // 60:02}:{place * SECONDS % 60:02}:00\n"
        for place, number in tracks
    )


@pytest.fixture(scope="module")
def albums(tmp_path_factory):
    folder = tmp_path_factory.mktemp("albums")
    for name, (numbers, *_) in ALBUMS.items():
        samples = np.concatenate([clip(number, 0, SECONDS) for number in numbers])
        image = folder / ("" if name == "top" else "cd") / f"{name}.flac"
        flac = FLAC(write(image, samples))
        if name == "embedded":
            flac["CUESHEET"] = sheet(name)
            flac.save()
        else:
            image.with_suffix(".cue").write_text(sheet(name))
    (folder / "cd" / "cover.png").write_bytes(COVER)
    return folder


@pytest.fixture(scope="module")
def served(albums):
    with tempfile.TemporaryDirectory() as folder, Daemon(Path(folder)) as daemon:
        daemon.client.add(albums)
        yield daemon


@pytest.fixture
def player(scratch, albums):
    with Mpd(scratch, albums) as player:
        yield player


def samples_of(song):
    return soundfile.read(song.path)[0][round(song.start * RATE) : round(song.end * RATE)]


def span_of(listed):
    start, _, end = listed["range"].partition("-")
    return float(start), float(end or 3 * SECONDS)


def test_get_and_read_give_the_track_alone(served):
    for song in served.client.songs("plain"):
        content = b"".join(served.client.read(song))
        assert np.array_equal(soundfile.read(io.BytesIO(content))[0], samples_of(song))
    assert served.run("get", song.id).raw == content
    flac = FLAC(io.BytesIO(content))
    assert [(p.type, p.mime, p.data) for p in flac.pictures] == [(3, "image/png", COVER)]
    assert dict(flac.tags) == {
        **{"title": ["Tune C"], "artist": ["Band 2"], "album": ["plain"], "tracknumber": ["7"]},
        **{"albumartist": ["Various"], "composer": ["Dvořák"], "isrc": ["GBAAA9900002"]},
    }


def test_a_playlist_names_files_that_hold_each_track_alone(served, tmp_path):
    songs = served.client.playlist("Tune B").songs
    env = {"XDG_CACHE_HOME": str(tmp_path)}
    lines = served.run("playlist", "Tune B", "--format", "m3u", env=env).text.splitlines()
    for song, path in zip(songs, lines[2::2], strict=True):
        assert np.array_equal(soundfile.read(path)[0], samples_of(song))
    paths = served.run("playlist", "Tune B", "--format", "paths", env=env).text
    assert paths.splitlines() == lines[2::2]
    assert served.run("playlist", "Tune B", "--format", "vlc").text.splitlines()[1:5] == [
        *("#EXTINF:30,Band 1 – Tune B", "#EXTVLCOPT:start-time=30.000"),
        *("#EXTVLCOPT:stop-time=60.000", str(songs[0].path)),
    ]


@pytest.mark.parametrize("name", ALBUMS)
def test_queue_plays_the_track_and_then_knows_it(served, player, tmp_path, name):
    numbers, _, uri = ALBUMS[name]
    q = write(tmp_path / "q.wav", clip(numbers[1], 2, 5))
    ran = served.run("identify", q, "--queue", "--model", "dom", "--json", env=player.env)
    current, status = player.client.currentsong(), player.client.status()
    assert (current["file"], span_of(current)) == (uri, (SECONDS, 2 * SECONDS))
    assert 6.9 < float(status["elapsed"]) < 17 and float(status["duration"]) == SECONDS
    queue = [
        (e["file"].removeprefix("cd/").split(".")[0], *span_of(e))
        for e in player.client.playlistinfo()
    ]
    songs = ran.json("playlist")[0]["songs"]
    assert queue == [(song["album"], song["start"], song["end"]) for song in songs]
    shown = [entry["title"] for entry in player.client.playlistinfo()]
    assert shown == [song["title"] for song in songs] and current["artist"] == f"Band {numbers[1]}"
    ran = served.run("identify", q, "--queue", "--follow", env=player.env)
    assert "already playing" in ran.errors


@pytest.mark.parametrize(
    ("number", "title"), [(13, "Tune N"), (7, "Tune H"), (10, "Tune K"), (9, None), (4, None)]
)
def test_over_tcp_a_range_has_its_title_if_mpd_reads_the_sheet(
    served, player, tmp_path, number, title
):
    q = write(tmp_path / "q.wav", clip(number, 2, 5))
    env = {"MPD_HOST": "secret@127.0.0.1", "MPD_PORT": str(player.port)}
    [match] = served.run("identify", q, "--queue", "--json", env=env).json("match")
    [first] = player.client.playlistinfo(0)
    assert first.get("title") == title
    assert span_of(first) == (match["song"]["start"], match["song"]["end"])


def test_a_track_is_known_within_a_whole_image_that_mpd_plays(served, player, tmp_path):
    player.client.add("cd/packed.flac")
    player.client.seek(0, 2 * SECONDS + 1)
    q = write(tmp_path / "q.wav", clip(5, 2, 5))
    ran = served.run("identify", q, "--queue", "--follow", env=player.env)
    assert "already playing" in ran.errors


@pytest.mark.parametrize(
    ("command", "title"),
    [
        (("add", "cd/plain.cue/track0002"), "Tune B"),
        (("add", "cd/hidden.cue/track0002"), "Tune L"),
        (("load", "cd/embedded.flac", "1:2"), "Tune H"),
    ],
)
def test_the_dj_goes_on_from_a_track_and_repeats_none(served, player, command, title):
    getattr(player.client, command[0])(*command[1:])
    with served.watch("dj", "--model", "dom", env=player.env) as dj:
        player.play_late(0)
        queued = [dj.next("queued", "error")["id"]]
        for _ in range(8):
            queued.append(dj.next("queued", "error")["id"])
            player.advance()
    assert len({served.client.find(title).id, *queued}) == 10
