"""Chromium goes through each screen, with a WAV file as its microphone."""

import tempfile
import time
from pathlib import Path
from threading import Event, Thread

import numpy as np
import pytest
from playwright.sync_api import expect

from jukebox import Mpd
from music import RATE, SECONDS, clip
from rig import free_ports, until
from website import Website, chromium

expect.set_options(timeout=60_000)

# Keeps what shows only for a moment, which a slow test would miss.
SPY = """
window.shown = { level: 0, toast: "", sum: "" };
new MutationObserver(() => {
  shown.level = Math.max(shown.level, document.querySelector("#level")?.value ?? 0);
  shown.toast ||= document.querySelector("#toast")?.textContent;
  shown.sum ||= document.querySelector("#sum-text")?.textContent;
}).observe(document, { subtree: true, childList: true, attributes: true });
const open = navigator.mediaDevices?.getUserMedia.bind(navigator.mediaDevices);
if (open) navigator.mediaDevices.getUserMedia = async (wishes) => {
  const stream = await open(wishes);
  window.microphone = stream.getTracks()[0];
  window.granted = microphone.getSettings();
  return stream;
};
"""


@pytest.fixture(scope="module")
def mpd(music):
    with tempfile.TemporaryDirectory() as folder, Mpd(Path(folder), music) as mpd:
        yield mpd


@pytest.fixture(scope="module")
def site(bar, mpd):
    env = bar.env | mpd.env | {"TUNEHOUND_WEB_URL": "http://bar.test/"}
    with (
        tempfile.TemporaryDirectory() as folder,
        Website(Path(folder), env, port=free_ports()) as site,
    ):
        until(lambda: site.owner.get("/api/session").json()["mpd"])  # a page asks only once
        yield site


@pytest.fixture(scope="module")
def browser(clips):
    with chromium(clips["alder"]) as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A phone. No script may fail, nothing may leave the server, and nothing stick out."""
    page, faults = browser.new_page(viewport={"width": 360, "height": 740}), []
    page.set_default_timeout(60_000)
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= 360 and not faults
    page.context.close()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def heading(page, name):
    expect(page.get_by_role("heading", name=name)).to_be_visible()


def saved(page, name):
    with page.expect_download() as download:
        button(page, name).click()
    return download.value.path().read_text()


def is_playing_past(page, seconds):
    reached = "({played}) => played.length && played.end(played.length - 1)"
    until(lambda: page.locator("audio").evaluate(reached) > seconds)


def test_the_room_is_named_by_keyboard_and_carried_on_in_mpd(page, site, mpd):
    page.context.grant_permissions(["microphone"])
    page.add_init_script(SPY)
    mpd.client.repeat(1)
    mpd.client.single(1)  # however long the test takes, the song stays on
    page.goto(site.link())
    button(page, "Listen").press("Enter")
    heading(page, "Alder")
    assert page.evaluate("[microphone.readyState, granted.noiseSuppression]") == ["ended", False]
    assert page.evaluate("shown.level") > 0.2 and page.evaluate("shown.sum") == "0.00 / 1.85"
    assert "token" not in page.url
    button(page, "Smooth flow").click()
    clicked = time.monotonic()
    with page.expect_request("**/api/mpd?*") as asked:
        button(page, "Carry on in MPD").click()
    assert "MPD is playing" in until(lambda: page.evaluate("shown.toast"))
    place = min(float(asked.value.url.rpartition("position=")[2]), SECONDS - 1)
    since = (float(mpd.client.status()["elapsed"]) - place + 1) % SECONDS
    assert mpd.queue()[0] == "Alder" and place > 30 and since < time.monotonic() - clicked + 2

    page.get_by_role("link", name="Now playing").click()
    expect(page.locator("#stage h1")).to_have_text("Alder")
    following = mpd.queue()[1]
    expect(page.locator("#after b").first).to_have_text(following)
    mpd.client.next()
    expect(page.locator("#stage h1")).to_have_text(following)
    expect(page.locator("#before b").first).to_have_text("Alder")
    mpd.client.stop()


def test_no_button_shows_before_its_script_has_come(page, site):
    held = []
    page.route("**/listen.js", lambda route: held.append(route))
    page.goto(site.link(), wait_until="commit")
    until(lambda: page.evaluate("localStorage.length") and held)
    assert button(page, "Listen").is_hidden()
    held[0].continue_()
    heading(page, "playing?")


def test_the_library_asks_for_its_songs_without_waiting_for_the_session(page, site):
    held, asked = [], []
    page.route(lambda url: "/api/session" in url, lambda route: held.append(route))
    page.on("request", lambda request: "/api/songs?" in request.url and asked.append(request))
    page.goto(site.link("library"))
    until(lambda: page.title() and held and asked)
    held[0].continue_()
    expect(page.locator("#summary")).to_contain_text("songs")
    assert page.locator("#found li").count() > 10 and len(asked) == 1


def test_the_first_screen_waits_for_no_chain_of_scripts(page, site):
    asked = []
    page.on("request", lambda request: asked.append(request.url.rpartition("/")[2]))
    page.goto(site.link())
    heading(page, "playing?")
    html = site.stranger.get("/").text
    assert "listen.js" in asked and all(f'"{n}"' in html for n in asked if n.endswith(".js"))


def test_each_failure_to_listen_says_what_to_do(page, site, clips):
    page.goto(site.url)
    heading(page, "Come in")
    page.get_by_label("Token or link").fill(site.link(role="guest"))
    page.keyboard.press("Enter")
    page.context.grant_permissions([])
    button(page, "Listen").click()
    heading(page, "The microphone is blocked")
    expect(page.get_by_role("link", name="Library")).to_be_hidden()

    page.goto(site.link(role="guest").replace("127.0.0.1", "bar.test"))
    heading(page, "The microphone needs HTTPS")
    page.locator("#clip").set_input_files(clips["stranger"])
    heading(page, "No match")
    expect(page.locator("#advice")).to_contain_text("Try a clearer passage")
    drop = """bytes => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.fromHex(bytes)], "clip.wav"));
        dispatchEvent(new DragEvent("drop", {dataTransfer}));
    }"""
    page.evaluate(drop, clips["alder"].read_bytes().hex())
    heading(page, "Alder")
    expect(page.locator("#answer li")).to_have_count(10)


def test_the_library_is_searched_and_played(page, site):
    page.goto(site.link("library"))
    expect(page.get_by_text("<img src=x onerror=alert(1)>")).to_be_visible()
    rows, search = page.locator("#found li"), page.get_by_label("Search")
    for title, place in (("Walnut", 20), ("Encore", 45)):  # WavPack, and a CUE track
        search.fill(title)
        expect(rows.locator("b")).to_have_text([title])
        rows.get_by_role("button").click()
        is_playing_past(page, 0)
        page.locator("#seek").fill(str(place))
        is_playing_past(page, place)
        assert page.locator("audio").evaluate("a => a.played.start(a.played.length - 1)") > 19
    page.get_by_label("Songs like this").click()
    heading(page, "Like Encore")
    page.get_by_label("Rule").fill('artist:"Band 1"')
    page.keyboard.press("Enter")
    expect(rows).to_have_count(4)
    assert saved(page, "M3U").count("#EXTINF") == 4
    page.get_by_label("A path from here").first.click()
    page.get_by_role("link", name="Fir").click()
    heading(page, "From Encore to Fir")
    page.get_by_label("Rule").fill("year:soon")
    page.keyboard.press("Enter")
    expect(page.locator("#found")).to_contain_text("soon")
    page.get_by_role("link", name="1 file failed").click()
    expect(rows).to_contain_text(["broken.mp3"])
    page.get_by_role("link", name="Duplicates").click()
    heading(page, "1 recording with copies")


def test_a_tab_that_is_handed_to_guests_keeps_no_path(page, site):
    page.goto(site.link("library") + "&failures=1")
    expect(page.locator("#found li")).to_contain_text(["broken.mp3"])
    page.goto(site.link("now", "guest"))
    expect(page.locator("#found li")).to_have_count(0)
    expect(page.get_by_role("img", name="A QR code")).to_be_visible()
    assert "broken.mp3" not in page.content()


def test_only_what_goes_on_is_marked_now(page, site):
    times = {"started": "2027-01-01T20:00:00Z", "ended": "2027-01-01T20:00:30Z", "open": True}
    rows = [{"type": kind, "name": "bar", **times} for kind in ("unknown", "outage")]
    page.route("**/api/history?*", lambda route: route.fulfill(json=rows))
    page.goto(site.link("plays"))
    expect(page.locator("#history .time.wide")).to_have_text(["now", "0:30"])


def test_the_wall_follows_a_source_across_restarts_and_its_plays_are_listed(page, site, bar):
    def perform(number):
        def room():
            yield from np.array_split(clip(number, 0, 25), 25)
            for piece in np.array_split(clip(number, 25, 30), 600):  # or it would count as off
                if not done.wait(0.2):
                    yield piece

        heard = bar.client.identify(room(), RATE, follow=True, name="Stage", playlists=())
        done = Event()
        (source := Thread(target=list, args=[heard])).start()
        try:
            expect(page.locator("#stage h1")).to_have_text(("Larch", "Maple")[number - 6])
        finally:
            done.set()
            source.join()

    page.goto(site.link("now", "guest") + "&source=Stage")
    expect(page.get_by_role("img", name="A QR code")).to_be_visible()
    assert page.url.endswith("/#now?source=Stage")
    perform(6)
    bar.stop()
    expect(page.locator("#outage")).to_contain_text("Waiting")
    site.stop()
    expect(page.locator("#outage")).to_contain_text("Reconnecting")
    bar.start()
    site.start()
    perform(7)
    expect(page.locator("#outage")).to_be_hidden()
    expect(page.locator("#before")).to_contain_text("Larch")

    page.goto(site.link("plays"))
    page.get_by_label("Source").select_option("Stage")
    expect(page.locator("#history b")).to_have_text(["Maple", "Larch"])
    assert "Larch" in saved(page, "CSV")


def test_the_demo_needs_nothing_and_its_samples_work(page, scratch):
    with Website(scratch, {}, "--demo") as demo:
        page.goto(demo.link())
        button(page, "A noisy room").click()
        heading(page, "Blue Hour")
        until(lambda: page.locator(".hero img").evaluate("picture => picture.naturalWidth"))
        page.get_by_role("link", name="Now playing").click()
        expect(page.locator("#stage")).to_contain_text("Now playing · The bar")
        button(page, "Full screen").click()
        until(lambda: page.evaluate("document.fullscreenElement?.id") == "now")
        button(page, "Full screen").click()
        page.goto(demo.link("now") + "&source=Patio")  # a wall never shows another room
        heading(page, "Nothing is playing")
        page.get_by_role("link", name="Plays").click()
        button(page, "Try a sample").click()
        heading(page, "A mix.flac · 5 songs")
        page.locator(".timeline").click()
        is_playing_past(page, 100)
        assert saved(page, "Chapters").startswith("0:00 Gabor Atoms – Cinder")
    assert not [*(scratch / "tmp").iterdir()] and not (scratch / "state").exists()
