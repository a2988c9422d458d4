"""Tracklists and the history through the commands and the clients, with real daemons."""

import asyncio
import csv
import io
import signal
import subprocess
import time
from datetime import datetime

import numpy as np
import pytest
import soundfile
from pytest import approx

from music import RATE, STRANGER, clip, ffmpeg, song, write
from radio import Icecast
from rig import code_of, free_ports, until
from tunehound.client import Client, Gap, Outage, Play, Unknown
from tunehound.client.aio import AsyncClient

SET = [("Alder", 0, 40), ("Birch", 40, 80), (None, 80, 120), ("Birch", 120, 160)]


@pytest.fixture(scope="module")
def mix(tmp_path_factory):
    parts = [clip(number, 10, 40) for number in (0, 1, STRANGER, 1)]
    return write(tmp_path_factory.mktemp("mix") / "set.flac", np.concatenate(parts))


def spans(lines):
    return [(line.get("song", {}).get("title"), line["start"], line["end"]) for line in lines]


def nearly(expected):
    return [(title, approx(start, abs=2), approx(end, abs=2)) for title, start, end in expected]


def unix(iso):
    return datetime.fromisoformat(iso).timestamp()


def test_a_tracklist_in_every_form(shared, mix, tmp_path):
    lines = shared.run("tracklist", mix, "--json", "--plot", tmp_path / "set.png").json()
    assert spans(lines) == nearly(SET)
    assert lines[0]["offset"] - lines[0]["start"] == approx(10, abs=0.1)
    assert (tmp_path / "set.png").read_bytes().startswith(b"\x89PNG")
    table = shared.run("tracklist", "-", input=mix.read_bytes()).text
    assert table.count("Birch") == 2 and table.count("[unknown]") == 1
    rows = csv.DictReader(shared.run("tracklist", mix, "--format", "csv").text.splitlines())
    assert [row["title"] for row in rows] == ["Alder", "Birch", "", "Birch"]
    assert 'FILE "set.flac" WAVE' in shared.run("tracklist", mix, "--format", "cue").text
    assert shared.run("tracklist", mix, "--format", "chapters").text.startswith("0:00 Band 0 – A")
    assert shared.run("tracklist", write(tmp_path / "u.wav", clip(STRANGER))).status == 1
    assert "unknown" not in shared.run("tracklist", write(tmp_path / "a.wav", clip())).errors
    assert shared.run("tracklist", tmp_path / "none.wav").status == 2


def test_both_clients_give_the_tracklist_and_nothing_is_stored(shared, mix):
    async def listed():
        async with AsyncClient(shared.endpoint) as client:
            return await client.tracklist(mix)

    shares = []
    entries = shared.client.tracklist(mix, lambda _seconds, share: shares.append(share))
    assert entries == asyncio.run(listed()) and len(entries) == 4
    assert shares == sorted(shares) and shares[0] < 0.2 and shares[-1] == 1
    followed = shared.run("identify", "--follow", mix, "--json")
    assert followed.json("match") and not followed.json("playlist")
    assert shared.run("identify", "--follow", "--playlists", mix, "--json").json("playlist")
    assert not list(shared.client.history())


def test_the_history_of_a_night_when_summer_time_ends(stocked, mix, scratch):
    london, port = {"TZ": "GMT0BST,M3.5.0/1,M10.5.0"}, free_ports()
    stocked.run("keys", "far", "-o", scratch / "far.key")
    stocked.start()

    def history(*options):
        return stocked.run("history", *options, env=london)

    for name, started in (("bar", "2025-10-26T01:59+01:00"), ("radio", "2025-11-01 12:00")):
        naming = "--name", name, "--started", started
        assert stocked.run("identify", "--follow", *naming, mix, env=london).status == 0
    stocked.client.remove("Birch")
    stocked.restart("--remote", f"tcp://127.0.0.1:{port}")

    assert spans(history("--name", "bar", "--json").json()) == nearly(SET)
    rows = list(
        csv.DictReader(history("--until", "2025-10-27", "--format", "csv").text.splitlines())
    )
    assert [row["start"][-6:] for row in rows] == ["+01:00", "+01:00", "+00:00", "+00:00"]
    assert (rows[1]["title"], rows[1]["artist"], rows[1]["source"]) == ("Birch", "Band 0", "bar")
    totals = history("--totals", "--json").json()
    assert [(total["song"]["title"], total["plays"]) for total in totals] == [
        ("Birch", 4),
        ("Alder", 2),
    ]
    assert history("--limit", 1).text.count("radio: Band 0 – Birch") == 1
    assert "radio  no audio since 2025-11-01 12:02:40 GMT" in stocked.run("now", env=london).text
    assert "bar, radio" in history("--name", "bra").errors and history("--delete").status == 2

    with Client(f"tcp://127.0.0.1:{port}", key=scratch / "far.key") as far:
        assert len(list(far.history())) == 8 and code_of(far.delete_history) == "forbidden"
    assert history("--delete", "--name", "bar", "--json").json()[0]["count"] == 4
    assert [source.name for source in stocked.client.now()] == ["radio"]
    stocked.env["TUNEHOUND_HISTORY_DAYS"] = "30"
    stocked.restart()
    until(lambda: not stocked.client.now())
    assert not list(stocked.client.history())


def test_a_gap_is_an_outage_within_one_play(stocked):
    client = stocked.start().client

    def audio():
        yield from np.array_split(clip(0, 0, 19), 19)
        sent = time.monotonic()
        yield clip(0, 19, 1)
        [source] = client.now()
        assert source.live and source.play.open
        assert 19 < source.position < 21 + time.monotonic() - sent
        yield from (Gap(10 * RATE), Gap(10 * RATE))
        assert not client.now()[0].live
        yield from np.array_split(clip(0, 40, 20), 20)

    with stocked.watch("events") as events:
        events.next_after(lambda: list(client.identify(clip(2), RATE, playlists=())))
        list(client.identify(audio(), RATE, follow=True, name="bar", started=1e9, playlists=()))
        while (heard := events.next("match"))["name"] != "bar":
            pass
        assert unix(heard["time"]) == approx(1e9 + heard["at"], abs=0.01)
        assert events.next("outage")["open"] and not events.next("outage")["open"]
    play, outage = client.history()
    assert (play.start, play.end) == approx((0, 60), abs=2) and not play.open
    assert isinstance(outage, Outage) and (outage.start, outage.end) == (20, 40)


def test_a_crash_keeps_an_unknown_stretch(stocked):
    def audio():
        yield np.concatenate([clip(STRANGER, 0, 20), clip(0, 0, 15)])
        assert [entry.open for entry in client.history()] == [True, True]
        stocked.stop(signal.SIGKILL)

    client = stocked.start().client
    assert code_of(list, client.identify(audio(), RATE, follow=True, name="bar")) == "no_daemon"
    unknown, play = stocked.start().client.history()
    assert isinstance(unknown, Unknown) and not unknown.open and play.song.title == "Alder"
    assert (unknown.start, unknown.end) == approx((0, 20), abs=2)


def playing(daemon, past):
    """Wait until the one source is known to have come past a time in its song."""
    return until(lambda: [s for s in daemon.client.now() if s.play and s.position > past])[0]


def test_an_open_play_outlives_the_daemon_and_the_listener_as_one_row(stocked):
    def listening(second):
        naming = "--name", "bar", "--started", f"2027-01-01 12:00:{second:02}"
        return stocked.watch("identify", "--follow", *naming, "-", stdin=subprocess.PIPE)

    def send(listener, start, seconds, is_first=False):
        wave = io.BytesIO()
        soundfile.write(wave, clip(0, start, seconds), RATE, format="WAV")
        header = wave.getvalue()[:40] + b"\xff" * 4  # of no stated length
        listener.process.stdin.write(header * is_first + wave.getvalue()[44:])
        listener.process.stdin.flush()

    stocked.start()
    with listening(0) as listener:
        send(listener, 0, 20, is_first=True)
        first = playing(stocked, 19).play
        stocked.stop(signal.SIGKILL)
        stocked.start()
        send(listener, 20, 20)
        assert playing(stocked, 39).play.started == first.started
    with listening(40) as listener:
        send(listener, 40, 20, is_first=True)
        assert playing(stocked, 59).play.started == first.started
    until(lambda: not any(entry.open for entry in stocked.client.history()))
    [play] = [entry for entry in stocked.client.history() if isinstance(entry, Play)]
    assert play.song.title == "Alder" and play.end > 42


def test_an_icecast_station_that_drops_keeps_its_time_and_its_play(stocked, scratch):
    def known():
        return [entry for entry in stocked.client.history() if not isinstance(entry, Unknown)]

    long = write(scratch / "long.wav", np.concatenate([song(n) for n in (30, 31, 32)]))
    stocked.start().client.add(long)
    mp3 = ffmpeg("-i", long, "-b:a", "128k", "-f", "mp3", "-")
    tenths = [mp3[at : at + 1600] for at in range(0, len(mp3), 1600)]
    with Icecast(scratch, burst=300_000) as icecast:  # it makes good a slow reconnection
        (scratch / "radio.pls").write_text(f"[playlist]\nFile1={icecast.url}\n")
        command = "identify", "--follow", "--name", "radio", scratch / "radio.pls"
        joined = time.time()
        icecast.broadcast(tenths, "audio/mpeg", began := joined - 12)  # which makes a burst
        with stocked.watch(*command):
            # Load makes times late, but never early. The pacer's tests hold them to 0.3 s.
            first = playing(stocked, 0).play
            late = unix(first.started) - first.offset - began
            assert late > -0.5 and began + late < joined
            assert stocked.run(*command, "--json").json()[-1]["code"] == "in_use"
            icecast.stop()
            dropped = time.time()
            time.sleep(3 + late)  # the fault itself
            icecast.start()
            back = time.time()
            icecast.broadcast(tenths[round(10 * (back - began)) :], "audio/mpeg", back)
            until(lambda: unix(known()[0].ended) > back + 1)
            play, outage = known()
    assert isinstance(play, Play) and isinstance(outage, Outage)
    assert joined < unix(outage.started) < dropped + late + 1
    assert back - 1 < unix(outage.ended) < unix(play.ended)
