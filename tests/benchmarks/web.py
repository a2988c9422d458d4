"""The web server: the page in Chromium, and a roomful of phones."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
import soxr

from bench import table
from web_routes import every_route
from website import Website, chromium

RATE = 48_000
CHUNK_SECONDS = 0.1  # as the page sends them

# Notes when each batch of samples left the microphone, and when the answer was painted.
STOPWATCH = """
const Node = AudioWorkletNode, fetched = fetch;
window.AudioWorkletNode = class extends Node {
  constructor(context, name) {
    super(context, name);
    window.batches = [];
    window.batchSeconds = 1024 / context.sampleRate;
    this.port.addEventListener("message", () => batches.push(performance.now()));
  }
};
window.fetch = async (...call) => {
  const reply = await fetched(...call);
  if (call[0].includes("position")) window.last = await reply.clone().json();
  return reply;
};
window.painted = (selector) => new Promise((resolve) => {
  const look = () => document.querySelector(selector)
    ? setTimeout(() => resolve(performance.now())) : requestAnimationFrame(look);
  requestAnimationFrame(look);
});
window.first = painted(location.hash.includes("library") ? "#found li" : "#say:not(:empty)");
"""
LISTEN = """async () => {
  document.querySelector("#record").click();
  const shown = await painted("[data-state=matched], [data-state=failed]");
  const batch = Math.min(batches.length - 1, Math.floor(last.heard / batchSeconds));
  return last.type === "match" ? shown - batches[batch] + 1000 * batchSeconds : null;
}"""
SEARCH = """async (text) => {
  document.querySelector("#found").replaceChildren();
  const field = document.querySelector("[name=text]"), began = performance.now();
  field.value = text;
  field.dispatchEvent(new Event("input"));
  return await painted("#found > *") - began;
}"""


def phones_and_page(bench):
    clips = bench.clips("pub")
    with bench.daemon(10_000) as daemon, served(daemon) as site:
        on_screen(site, clips[:12])
        phones(site, clips[:120])
        first_screen_and_search(site)
        every_route(bench, daemon, Path(clips[0]))


def large_library(bench):
    with bench.daemon(100_000) as daemon, served(daemon) as site:
        first_screen_and_search(site)
        every_route(bench, daemon, bench.songs[0])


@contextmanager
def served(daemon):
    with TemporaryDirectory() as folder:
        no_mpd = {"MPD_HOST": f"{folder}/no-mpd"}
        with Website(Path(folder), daemon.env | no_mpd) as site:
            yield site


def at_phone_rate(path):
    samples, rate = soundfile.read(path, always_2d=True)
    return (soxr.resample(samples.mean(axis=1), rate, RATE).clip(-1, 1) * 32_767).astype("<i2")


def spread(name, milliseconds, asked):
    figures = map(float, np.percentile(milliseconds, [50, 95, 100]))
    head = ["ms", "Named", "Median", "95%", "Worst"]
    table(head, [name, f"{len(milliseconds)} of {asked}", *figures])


def on_screen(site, clips):
    """From the moment that the deciding sample was captured, to the painted answer."""
    microphone, delays = site.folder / "microphone.wav", []
    with chromium(microphone) as browser:
        page = browser.new_page(permissions=["microphone"])
        page.add_init_script(STOPWATCH)
        for clip in clips:
            soundfile.write(microphone, at_phone_rate(clip), RATE)
            page.goto("about:blank")
            page.goto(site.link())
            page.get_by_role("heading", name="playing?").click()
            delays.append(page.evaluate(LISTEN))
    spread("The answer on screen", [*filter(None, delays)], len(clips))


def phones(site, clips, count=30, seconds=25):
    """Each listens in real time, and again as soon as it has its answer and its playlists."""
    sounds, end = [*map(at_phone_rate, clips)], time.monotonic() + seconds

    def phone(number):
        connection = HTTPConnection("127.0.0.1", site.port)
        token = f"Bearer {site.line['guest_token']}"
        headers = {"authorization": token, "x-forwarded-for": f"192.0.2.{number + 1}"}

        def call(method, route, body=None):
            connection.request(method, f"/api/{route}", body, headers)
            reply = connection.getresponse()
            assert reply.status == 200, reply.read()
            return json.load(reply)

        time.sleep(random.Random(number).random())
        delays = []
        for sound in cycle(sounds[number::count]):
            if (began := time.monotonic()) > end:
                return delays
            route = f"listens/{call('POST', f'listens?rate={RATE}')['id']}"
            sent, reply = 0, {"type": "progress"}
            while reply["type"] == "progress":
                time.sleep(max(0, began + sent / RATE + CHUNK_SECONDS - time.monotonic()))
                chunk = sound[sent : round((time.monotonic() - began) * RATE)]
                reply = call("POST", f"{route}?position={sent}", chunk.tobytes())
                sent += len(chunk)
            late = 1000 * (time.monotonic() - began - reply["heard"])
            delays.append(late if reply["type"] == "match" else None)
            call("GET", f"{route}/playlists")
        return delays

    with ThreadPoolExecutor(count) as threads:
        delays = [delay for own in threads.map(phone, range(count)) for delay in own]
    spread(f"{count} phones", [*filter(None, delays)], len(delays))


def first_screen_and_search(site):
    """With an empty cache, from the navigation or the keystroke to the painted screen."""

    def opened(screen):
        page = browser.new_page()
        page.add_init_script(STOPWATCH)
        page.goto(site.link(screen))
        return page, page.evaluate("first")

    def first(screen):
        page, milliseconds = opened(screen)
        page.context.close()
        return milliseconds

    title = site.owner.get("/api/songs/100").json()["title"]
    with chromium("") as browser:
        firsts = [median(first(screen) for _ in range(5)) for screen in ("listen", "library")]
        page, _ = opened("library")
        texts = ("e", title, "nothing fits")
        searches = [median(page.evaluate(SEARCH, text) for _ in range(5)) for text in texts]
    head = "Listen", "Library", "Search: a letter", "a title", "no hit"
    table(["ms", *head], ["On screen", *map(float, firsts + searches)])
