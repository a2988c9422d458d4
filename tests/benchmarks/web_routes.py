"""Every route of the web server, beside a real MPD and a stand-in for Navidrome."""

import json
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Thread
from urllib.parse import parse_qs

import numpy as np
from PIL import Image

from bench import cpu_seconds, table
from jukebox import Mpd
from music import ffmpeg
from rig import until
from website import Website

LACKING = 5  # Navidrome lacks one song in so many
MIX_SONGS, MIX_SECONDS = 5, 60  # of each
COVER_PIXELS = 3000
TIMES = 5


def every_route(bench, daemon, clip):
    with TemporaryDirectory() as name, navidrome(daemon) as url:
        folder = Path(name)
        with Mpd(folder, bench.corpus / "library") as mpd, covered(daemon, folder) as album:
            env = daemon.env | mpd.env | {"TUNEHOUND_SUBSONIC_URL": url}
            with Website(folder, env) as site:
                began, spent = time.monotonic(), cpu_seconds(site)
                until(lambda: site.owner.get("/api/navidrome").is_success)
                wall, cpu = time.monotonic() - began, cpu_seconds(site) - spent
                print(f"Mapping Navidrome's songs takes {wall:.1f} s, and {cpu:.1f} s of CPU.\n")
                calls = routes(site, clip, mix_of(bench.songs, folder), album)
                rows = ([name, *costs(call, daemon, site)] for name, call in calls.items())
                table(["Route", "ms", "CPU ms: the daemon", "the server"], *rows)


def routes(site, clip, mix, album):
    def get(route, **headers):
        return lambda: site.owner.get(f"/api/{route}", headers=headers).raise_for_status()

    def post(route, file=None):
        content = file and file.read_bytes()
        return lambda: site.owner.post(f"/api/{route}", content=content).raise_for_status()

    def first_sight():
        """The server keeps each cover that it has made, so ask for one that it has not."""
        return get(f"songs/{next(album)}/cover?size=128")()

    ten = "&".join(f"song={number}" for number in range(1, 11))
    path = "find_path?start_song_id=1&end_song_id=9&count"
    calls = {
        route: get(route)
        for route in (
            *("session", "now", "status", "songs", "songs?text=nothing+fits", "songs/1"),
            *("songs?where=year:1800", "playlist?seed=1", "playlist?seed=1&to=9&model=stm"),
            *("duplicates", "history", "history.csv", "totals", "openapi.json"),
            *("navidrome", "similar_tracks?item_id=1&n=50", "similar_artists?artist=Artist+99"),
            *(f"{path}=25", f"{path}=200"),
        )
    }
    return calls | {
        "an M3U of ten songs": get(f"m3u?{ten}"),
        "a cover, the first time": first_sight,
        "a seek in a file": get("songs/1/audio", range="bytes=100000-200000"),
        "a seek in a conversion": get("songs/1/audio?format=wav", range="bytes=2000000-2100000"),
        "ten songs to MPD": post(f"mpd?{ten}"),
        "identify": post("identify", clip),
        f"a tracklist of {MIX_SONGS * MIX_SECONDS // 60} minutes": post("tracklist", mix),
    }


def costs(call, daemon, site):
    """The server's CPU time leaves out that of its decoders, which are other processes."""

    def clocks():
        return np.array([time.perf_counter(), cpu_seconds(daemon), cpu_seconds(site)])

    def once():
        before = clocks()
        call()
        return 1000 * (clocks() - before)

    return [float(median(column)) for column in zip(*(once() for _ in range(TIMES)), strict=True)]


def mix_of(songs, folder):
    inputs = [word for song in songs[:MIX_SONGS] for word in ("-t", MIX_SECONDS, "-i", song)]
    ffmpeg(*inputs, "-filter_complex", f"concat={MIX_SONGS}:0:1", folder / "mix.mp3")
    return folder / "mix.mp3"


@contextmanager
def covered(daemon, folder):
    """Add an album with a large cover for a while, and give its songs' ids."""
    (album := folder / "album").mkdir()
    grain = np.random.default_rng(1).integers(0, 256, (300, 300, 3), np.uint8)
    Image.fromarray(grain).resize((COVER_PIXELS, COVER_PIXELS)).save(album / "cover.jpg")
    for number in range(TIMES):
        noise = f"anoisesrc=duration=30:seed={number}"
        ffmpeg("-f", "lavfi", "-i", noise, album / f"{number}.flac")
    try:
        yield (change.song.id for change in daemon.client.add(album))
    finally:
        daemon.client.remove(album)


@contextmanager
def navidrome(daemon):
    """It answers only `search3`, and has our ids."""
    tracks = [
        {"id": s.id, "title": s.title, "artist": s.artist, "artistId": s.artist}
        | {"path": str(s.path), "size": s.size, "duration": s.duration}
        for s in daemon.client.songs()
        if s.id % LACKING
    ]

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers["content-length"])).decode())
            first, size = (int(form[name][0]) for name in ("songOffset", "songCount"))
            reply = {"searchResult3": {"song": tracks[first : first + size]}}
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(json.dumps({"subsonic-response": reply}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
