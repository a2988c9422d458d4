import asyncio
import csv
import io
import os
import signal
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from openapi_spec_validator import validate
from PIL import Image

from music import RATE, clip, ffmpeg, song
from rig import code_of, until
from tunehound.client import Client
from tunehound.client.web import decoding, jobs, limits
from tunehound.client.web.api.media import byte_range
from tunehound.client.web.app import ENDPOINTS, PAGE
from tunehound.index.errors import Code, TunehoundError
from website import events, refusal

DOCS = Path(__file__).parents[3] / "docs/web.md"


@pytest.mark.parametrize("suffix", ["wav", "m4a", "webm"])
def test_a_file_is_identified_and_not_kept(site, clips, tmp_path, suffix):
    ffmpeg("-i", clips["alder"], file := tmp_path / f"q.{suffix}")
    match = site.owner.post("/api/identify", content=file.read_bytes()).json()
    assert (match["type"], match["song"]["title"]) == ("match", "Alder")
    assert match["offset"] == pytest.approx(30, abs=0.2)
    assert [playlist["model"] for playlist in match["playlists"]] == ["dom", "stm", "apm"]
    assert not [path for path in (site.folder / "tmp").rglob("*") if path.is_file()]


def test_no_match_is_a_result_and_bad_input_names_its_fault(site, clips):
    post, get = site.owner.post, site.owner.get
    unknown = post("/api/identify", content=clips["stranger"].read_bytes())
    assert (unknown.status_code, unknown.json()["reason"]) == (200, "unknown")
    assert refusal(post("/api/identify", content=b"words")) == (415, "not_audio")
    assert "--data-binary" in post("/api/identify", files={"a": b"RIFF"}).json()["message"]
    assert refusal(get("/api/songs/99999")) == (404, "no_such_song")
    assert get("/api/songs?limit=0").json()["message"].startswith("limit")
    assert refusal(get("/api/songs?where=year:soon")) == (400, "bad_usage")
    assert (
        refusal(get("/api/playlist")) == refusal(get("/api/history?since=x")) == (400, "bad_usage")
    )
    assert refusal(get("/api/playlist?sounds=jazz")) == (409, "no_model")
    assert refusal(get("/api/identify")) == refusal(get("/api/navidrome")) == (404, "not_found")
    assert refusal(post("/api/mpd?song=1")) == (502, "mpd")


def test_a_listen_answers_each_chunk_and_stops_early(site):
    samples = (soxr.resample(clip(3), RATE, 48_000) * 32_000).astype("<i2")
    route = f"/api/listens/{site.guest.post('/api/listens?rate=48000').json()['id']}"
    assert refusal(site.guest.post(f"{route}?position=5", content=b"12")) == (409, "out_of_order")
    assert refusal(site.guest.post(f"{route}?position=0", content=b"1")) == (400, "bad_audio")
    for at in range(0, len(samples), 4800):
        chunk = samples[at : at + 4800].tobytes()
        if (reply := site.guest.post(f"{route}?position={at}", content=chunk).json())[
            "type"
        ] != "progress":
            break
    assert reply["song"]["title"] == "Elm" and 0 < at < len(samples) / 2
    assert [p["songs"][0]["title"] for p in site.guest.get(f"{route}/playlists").json()] == [
        "Elm"
    ] * 3


def test_a_decoder_that_crashes_or_hangs_costs_one_request(monkeypatch):
    async def outcome(*job):
        try:
            async with decoding.apart(*job) as frames:
                return [frame async for frame in frames]
        except TunehoundError as error:
            return error.message

    assert "crashed" in asyncio.run(outcome(os.abort))
    assert asyncio.run(outcome(iter, [b"still", b"working"])) == [b"still", b"working"]
    monkeypatch.setattr(limits, "STALL_SECONDS", 0.2)
    assert "hung" in asyncio.run(outcome(signal.pause))


def test_the_library_is_searched_and_made_into_playlists(site, bar):
    def titles(route, **parameters):
        return [song["title"] for song in site.owner.get(route, params=parameters).json()["songs"]]

    oak, elm, encore = (bar.ids[title] for title in ("Oak", "Elm", "Encore"))
    assert titles("/api/songs", text="LARCH") == ["Larch"]
    assert sorted(titles("/api/songs", where='artist:"Band 1"')) == ["Elm", "Fir", "Hazel"]
    assert titles("/api/songs", limit=2, after=1) == titles("/api/songs")[1:3]
    assert titles("/api/playlist", seed=oak, to=elm, size=4)[::3] == ["Oak", "Elm"]
    assert {*titles("/api/playlist", seed=elm, where='artist:"Band 1"')} == {"Elm", "Fir", "Hazel"}
    [copies] = site.owner.get("/api/duplicates").json()["groups"]
    assert [song["title"] for song in copies["songs"]] == ["Pine", "Pine"]
    [latin] = site.owner.get("/api/songs?text=extras/caf").json()["songs"]
    assert os.path.exists(latin["path"])
    ids = [encore, latin["id"], bar.ids["<img src=x onerror=alert(1)>"]]
    lines = site.owner.get("/api/m3u", params={"song": ids}).content.splitlines()
    paths = [line for line in lines if not line.startswith(b"#")]
    assert b"#EXTVLCOPT:start-time=30.000" in lines and [*map(os.path.exists, paths)] == [True] * 3


def test_covers_are_made_small(site, bar):
    cover = site.guest.get(f"/api/songs/{bar.ids['Encore']}/cover?size=128")
    assert Image.open(io.BytesIO(cover.content)).size == (128, 128)
    assert refusal(site.guest.get(f"/api/songs/{bar.ids['Oak']}/cover")) == (404, "not_found")


def test_audio_is_served_whole_and_in_ranges(site, bar, music):
    route, content = f"/api/songs/{bar.ids['Oak']}/audio", (music / "Oak.flac").read_bytes()
    assert site.owner.get(route).content == content
    part = site.owner.get(route, headers={"range": "bytes=1000-400000"})
    assert (part.status_code, part.content) == (206, content[1000:400_001])
    assert site.owner.get(route, headers={"range": f"bytes={len(content)}-"}).status_code == 416
    track = site.owner.get(f"/api/songs/{bar.ids['Encore']}/audio").content
    assert np.abs(soundfile.read(io.BytesIO(track))[0] - song(21)).max() < 1e-4


@pytest.mark.parametrize(("title", "number", "seconds"), [("Walnut", 23, 30), ("Encore", 21, 60)])
def test_a_converted_song_can_be_entered_anywhere(site, bar, title, number, seconds):
    route = f"/api/songs/{bar.ids[title]}/audio?format=wav"
    whole, rate = soundfile.read(io.BytesIO(site.owner.get(route).content))
    assert whole.shape == (seconds * rate, 2)
    start = 44 + 20 * rate * 4
    part = site.owner.get(route, headers={"range": f"bytes={start - 3}-{start + 4 * rate - 1}"})
    heard = np.frombuffer(part.content[3:], "<i2")[::2] / 32_768
    expected = soxr.resample(song(number), RATE, rate)[20 * rate : 21 * rate]
    assert np.abs(heard - expected).max() < 0.01


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_conversion_that_loses_its_daemon_gives_up_at_once(bar, monkeypatch, capfd, share):
    walnut, refused = bar.client.find(bar.ids["Walnut"]), []
    content = walnut.path.read_bytes()

    def read_at(_client, _song, offset):
        if offset < share * len(content):
            return content[offset : offset + 10_000]
        refused.append(offset)
        raise TunehoundError(Code.NO_DAEMON, "it has gone")

    monkeypatch.setattr(Client, "read_at", read_at)
    assert code_of(list, jobs.convert(bar.client.config, walnut.id, walnut.size, 0)) == "no_daemon"
    assert len(refused) == 1 and not capfd.readouterr().err


@given(st.integers(0, 40), st.integers(0, 40), st.integers(1, 30), st.text())
def test_ranges_mean_what_slices_do(first, last, size, junk):
    whole = range(size)
    assert byte_range(f"bytes={first}-{last}", size) == whole[first : last + 1]
    assert byte_range(f"bytes={first}-", size) == whole[first:]
    assert byte_range(f"bytes=-{last + 1}", size) == whole[-last - 1 :]
    assert {*(byte_range(f"bytes={junk}", size) or ())} <= {*whole}


def test_a_source_shows_in_the_events_and_the_history(site, bar):
    assert site.guest.get("/api/now").status_code == 200
    with site.owner.stream("GET", "/api/events") as stream:
        news = events(stream)
        assert next(news)["type"] == "now"
        audio = np.array_split(np.concatenate([clip(22, 0, 25), clip(4, 0, 30)]), 55)
        [*bar.client.identify(audio, RATE, follow=True, name="Patio", playlists=())]
        assert next(event for event in news if event["type"] == "play")["name"] == "Patio"
    until(lambda: len(site.owner.get("/api/totals?name=Patio").json()) == 2)
    patio = until(
        lambda: [
            s
            for s in site.guest.get("/api/now").json()["sources"]
            if s["name"] == "Patio" and len(s["before"]) == 2
        ]
    )
    assert patio[0]["before"][0]["title"] == "Fir" and "path" not in patio[0]["before"][0]
    assert site.owner.get("/api/history?name=Patio&last=1").json()[0]["song"]["title"] == "Fir"
    rows = [*csv.DictReader(io.StringIO(site.owner.get("/api/history.csv?name=Patio").text))]
    assert [row["artist"][:5] for row in rows] == ["'=1+1", "Band "]


def test_a_mix_becomes_a_tracklist(site, clips):
    *progress, made = events(
        site.owner.post("/api/tracklist?file=set.wav", content=clips["mix"].read_bytes())
    )
    assert {event["type"] for event in progress} == {"progress"}
    assert [e.get("song", {}).get("title") for e in made["entries"]] == ["Birch", None, "Cedar"]
    assert made["duration"] == pytest.approx(120, abs=0.5)
    assert 'FILE "set.wav" WAVE' in made["files"]["cue"]


def test_the_description_is_valid_and_the_docs_name_every_route(site):
    validate(description := site.guest.get("/api/openapi.json").json())
    assert {*description["paths"]} == {endpoint.path for endpoint in ENDPOINTS}
    assert not [path for path in description["paths"] if f" {path}`" not in DOCS.read_text()]


def test_the_page_is_small():
    assert sum(file.stat().st_size for file in PAGE.iterdir()) < 200_000
