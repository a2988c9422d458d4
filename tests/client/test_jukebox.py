"""Against a real MPD with a null output."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from jukebox import Mpd
from music import STRANGER, TITLES, clip, song, write
from rig import until
from tunehound.client import Recipe
from tunehound.client.jukebox.address import Address
from tunehound.client.jukebox.names import Names


@pytest.fixture
def player(scratch, music):
    with Mpd(scratch, music) as player:
        yield player


@pytest.fixture
def q(tmp_path):
    return write(tmp_path / "q.wav", clip())


@pytest.mark.parametrize("state", ["empty", "play", "pause"])
def test_queue_carries_on_where_the_clip_ends_and_keeps_the_persons_queue(shared, player, q, state):
    theirs = [] if state == "empty" else ["Oak", "Pine"]
    for title in theirs:
        player.client.add(f"{title}.flac")
        player.client.play(0)
        player.client.pause(int(state == "pause"))
    ran = shared.run("identify", q, "--queue", "--size", 4, "--json", env=player.env)
    [stm] = [
        [song["title"] for song in line["songs"]]
        for line in ran.json("playlist")
        if line["model"] == "stm"
    ]
    status = player.client.status()
    assert player.queue() == theirs[:1] + stm + theirs[1:]
    assert (status["state"], player.client.currentsong()["file"]) == ("play", "Alder.flac")
    assert 39.9 < float(status["elapsed"]) < 50


def test_queue_changes_nothing_if_it_hears_mpd_itself(stocked, player, scratch, q):
    def changes(file, place, *options):
        player.client.clear()
        player.client.add(str(file))
        player.client.seek(0, place)
        with stocked.watch("identify", q, "--queue", *options, env=player.env) as ran:
            # MPD is held at that place, however long the command takes.
            until(lambda: player.client.seek(0, place) or ran.process.poll() is not None)
        assert ran.process.returncode == 0
        return len(player.queue()) > 1

    copy = write(scratch / "copy.ogg", song(0))
    stocked.start().client.add(copy)
    assert not changes("Alder.flac", 40) and not changes(copy, 40)
    assert not changes("Alder.flac", 5, "--follow")
    assert changes("Alder.flac", 5) and changes("Oak.flac", 40, "--follow")


@pytest.mark.parametrize(
    ("env", "options"),
    [
        ({"MPD_PORT": "99999"}, []),
        ({"MPD_TIMEOUT": "-1"}, []),
        ({"MPD_TIMEOUT": "0"}, []),
        ({}, ["--map", "music"]),
    ],
)
def test_a_bad_mpd_setting_is_refused_before_listening(shared, q, env, options):
    ran = shared.run("identify", q, "--queue", "--follow", *options, env=env)
    assert (ran.status, ran.text) == (2, "")


def test_every_form_of_address(shared, player, q):
    hosts = [f"secret@@{player.socket}", "secret@127.0.0.1"]
    for count, host in enumerate(hosts, start=1):
        env = {"MPD_HOST": host, "MPD_PORT": str(player.port)}
        assert shared.run("identify", q, "--queue", "--size", 1, env=env).status == 0
        assert player.queue() == count * ["Alder"]
        player.client.pause(1)
    for host, cause in [
        (player.socket, "permission"),
        (f"wrong@{player.socket}", "password"),
        (f"{q}.sock", "No such"),
    ]:
        ran = shared.run("identify", q, "--queue", env={"MPD_HOST": host})
        assert ran.status == 4 and cause in ran.errors and "wrong" not in ran.errors


@pytest.mark.parametrize(
    ("text", "host", "password"),
    [
        ("box", "box", ""),
        ("/a@b/s", "/a@b/s", ""),
        ("@s", "@s", ""),
        ("p@box", "box", "p"),
        ("p@@s", "@s", "p"),
    ],
)
def test_mpd_host(monkeypatch, text, host, password):
    monkeypatch.setenv("MPD_HOST", text)
    assert Address.from_environment()[:3] == (host, 6600, password)


def test_a_mapped_folder_and_names_that_would_inject_a_command(daemon, player, music, scratch, q):
    ours = scratch / "ours"
    ours.mkdir()
    shutil.copy(music / "Alder.flac", ours)
    shutil.copy(music / "Oak.flac", ours)
    write(ours / 'x"\nclear\n.flac', song(1))
    daemon.client.add(ours)
    ran = daemon.run("identify", q, "--queue", "--map", f"{ours}=", env=player.env)
    assert player.queue() == ["Alder", "Oak"] and "cannot be given" in ran.errors


def test_the_dj(shared, player):
    def advance():
        player.advance()
        until(lambda: player.ahead() >= 2)

    player.client.add("Alder.flac")
    with shared.watch("dj", "--model", "dom", env=player.env) as dj:
        player.play_late(0)
        assert dj.next("queued")["title"] != "Alder"
        until(lambda: player.ahead() == 2)
        for _ in range(7):
            advance()
        assert len(set(player.queue())) == len(player.queue()) == 10

        player.stop()
        player.start()
        for _ in range(12):
            advance()
        until(lambda: len(player.queue()) == 14)  # the person's, ten played, this one, two ahead
        assert player.queue()[0] == "Alder"

        player.client.stop()
        player.client.delete((12, 14))
        with pytest.raises(subprocess.TimeoutExpired):
            dj.process.wait(1)
        assert len(player.queue()) == 12 and player.client.status()["state"] == "stop"


def test_queue_leaves_out_what_has_just_played_or_soon_will(shared, player, q):
    nearest = [song.title for song in shared.client.playlist("Alder").songs[1:4]]
    for title in nearest:
        player.client.add(f"{title}.flac")
    player.client.play(1)
    ran = shared.run("identify", q, "--queue", "--model", "dom", "--json", env=player.env)
    assert player.queue()[:3] == [*nearest[:2], "Alder"] and sorted(player.queue()) == [*TITLES]
    assert [song["title"] for song in ran.json("playlist")[0]["songs"]] == player.queue()[2:-1]


def test_queue_says_why_nothing_follows(shared, player, q):
    options = "--queue", "--no-playlists", "--where", "year:1800"
    assert "rule year:1800" in shared.run("identify", q, *options, env=player.env).errors


def test_a_mistake_in_what_may_play_shows_before_anything_plays(shared, player):
    for *command, fault in (
        ("dj", "--where", "yeer:1990", "did you mean year"),
        ("dj", "--sounds", "jazz", "model add"),
        ("dj", "--sounds", "jazz", "--sounds", "chill", "once"),
        ("listen", "--follow", "--sounds", "jazz", "model add"),
    ):
        ran = shared.run(*command, env=player.env)
        assert ran.status == 2 and fault in ran.errors
    with shared.watch("dj", "--where", "year:1800", env=player.env) as dj:
        assert "year:1800" in dj.next("error")["message"]


def test_after_a_skip_the_dj_picks_again_and_keeps_to_its_rule(shared, player):
    def ahead():
        return [entry["id"] for entry in player.client.playlistinfo()[3:]]

    player.client.add("Alder.flac")
    player.play_late(0)
    with shared.watch("dj", "--where", "^artist:3", env=player.env):
        until(lambda: player.ahead() == 2)
        player.client.next()
        [planned] = until(ahead)
        player.client.next()
        until(lambda: len(now := ahead()) == 2 and planned not in now)
    assert "Pine" not in player.queue()


def test_the_dj_goes_by_sound_when_its_model_finds_nothing(daemon, player, music, scratch):
    jingle = write(scratch / "jingle.flac", clip(5, 0, 9))  # too short for a pattern
    daemon.client.add(jingle, music / "Oak.flac", music / "Pine.flac")
    assert len(daemon.client.playlist(jingle, recipe=Recipe("apm")).songs) == 1
    player.client.add(str(jingle))
    player.client.repeat(1)
    player.client.play(0)
    with daemon.watch("dj", "--model", "apm", env=player.env) as dj:
        assert {dj.next("queued", "error").get("title") for _ in range(2)} == {"Oak", "Pine"}


def test_the_dj_says_why_it_has_nothing_to_go_on(shared, player, scratch):
    player.client.add(str(write(scratch / "stranger.flac", song(STRANGER))))
    player.client.play(0)
    with shared.watch("dj", env=player.env) as dj:
        assert "--map" in dj.next("error")["message"]
        player.client.add("Oak.flac")
        assert dj.next("queued", "error")["type"] == "queued"


def test_the_dj_keeps_a_shuffled_queue_from_running_out(shared, player):
    for title in ("Alder", "Oak", "Pine"):
        player.client.add(f"{title}.flac")
    player.client.random(1)
    player.client.play(2)
    player.client.next()
    player.client.next()
    player.client.move(player.client.status()["song"], 0)
    assert player.ahead() == 2 and "nextsong" not in player.client.status()
    with shared.watch("dj", env=player.env) as dj:
        dj.next("queued")
        assert "nextsong" in player.client.status()


def test_the_dj_follows_the_persons_choice_past_a_name_that_is_not_utf8(
    shared, player, scratch, music
):
    odd = os.fsencode(scratch) + b"/caf\xe9.flac"
    shutil.copy(music / "Oak.flac", odd)
    player.client.add("Alder.flac")
    player.client.play(0)
    with shared.watch("dj", env=player.env) as dj:
        picked = [dj.next("queued")["title"] for _ in range(2)]
        choice = next(title for title in ("Oak", "Pine", "Fir") if title not in picked)
        player.client._sock.sendall(b'addid "' + odd + b'" 1\n')
        assert (
            player.client._rbfile.readline().startswith(b"Id")
            and player.client._rbfile.readline() == b"OK\n"
        )
        player.client.addid(f"{choice}.flac", 2)
        player.client.play(3)
        assert dj.next("queued", "error")["title"] not in ("Alder", choice, picked[0])


@pytest.mark.parametrize("prefix", ["", "shelf/link/"], ids=["is a link", "holds a link"])
def test_mpd_reaches_the_music_by_a_link(shared, scratch, music, q, prefix):
    link = scratch / "mpd" / prefix
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(music)
    with Mpd(scratch, scratch / "mpd") as player:
        player.client.add(f"{prefix}Alder.flac")
        player.client.play(0)
        ran = shared.run("identify", q, "--follow", "--queue", env=player.env)
        assert "already playing" in ran.errors
        with shared.watch("dj", env=player.env) as dj:
            title = dj.next("queued", "error")["title"]
        assert player.queue()[:2] == [f"{prefix}Alder", f"{prefix}{title}"]


def test_the_library_reaches_the_music_by_a_link(scratch, music):
    (scratch / "link").symlink_to(music)
    names = Names([(music, Path())], [scratch])
    assert names.uri(scratch / "link/Oak.flac") == "Oak.flac"
    assert scratch / "link/Oak.flac" in names.paths("Oak.flac")


def test_mpd_is_asked_to_scan_a_song_that_is_new_to_it_and_no_other(daemon, scratch, music, q):
    write(scratch / "music/old.flac", clip(1))
    with Mpd(scratch, scratch / "music") as player:
        (scratch / "music/old.flac").unlink()
        daemon.client.add(write(scratch / "music/new/Alder.flac", song(0)))
        assert daemon.run("identify", q, "--queue", env=player.env).status == 0
        assert player.queue() == ["new/Alder"] and player.client.stats()["songs"] == "2"
