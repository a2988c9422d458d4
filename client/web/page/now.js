// The Now playing screen, which is left on a wall for months.

import { events, get, session } from "./api.js";
import { $, attempt, clock, dotted, fill, h, prose, sleep, svg } from "./dom.js";
import { cover, credit } from "./songs.js";

const SILENT_SECONDS = 10; // the server speaks every 3
const INVITATION_SECONDS = 60;

let drawn = null;
let place = () => null;

export async function show(parameters, left) {
  const timers = [setInterval(tick, 500), setInterval(invite, INVITATION_SECONDS * 1000)];
  left.addEventListener("abort", () => timers.forEach(clearInterval));
  while (!left.aborted) {
    await follow(parameters.get("source"), left).catch(() => {});
    if (left.aborted) return;
    outage("Reconnecting…");
    await sleep(1);
  }
}

/** A connection that has died in silence is given up, like one that has closed. */
async function follow(wanted, left) {
  const connection = new AbortController();
  const stop = () => connection.abort();
  let watchdog = setTimeout(stop, SILENT_SECONDS * 1000);
  left.addEventListener("abort", stop, { signal: connection.signal });
  invite();
  try {
    for await (const event of events("GET", "events", {}, { signal: connection.signal })) {
      clearTimeout(watchdog);
      watchdog = setTimeout(stop, SILENT_SECONDS * 1000);
      if (event.type === "now") draw(event.sources, wanted);
      if (event.type === "error") outage("Waiting for the music server…");
    }
  } finally {
    stop();
  }
}

function outage(text) {
  fill($("#outage"), text).hidden = !text;
  $("#now").classList.toggle("stale", Boolean(text));
  if (text) place = () => null;
  if (text && !drawn) draw([], null, text);
}

function draw(sources, wanted, trouble = "") {
  const shown = sources.filter((each) => !wanted || each.name === wanted);
  const source = shown.find((each) => each.song) ?? shown.find((each) => each.live) ?? shown[0];
  const { song, position, speed, before = [], next = [], kind } = source ?? {};
  const seen = performance.now();
  if (!trouble) outage("");
  place = () =>
    song && Math.min(song.duration, position + ((performance.now() - seen) / 1000) * speed);

  const ids = (songs) => songs.map((each) => each.id);
  const names = sources.map((each) => each.name);
  const key = JSON.stringify([names, source?.name, source?.live, song?.id, ids(before), ids(next)]);
  if (key !== drawn) {
    drawn = key;
    const chip = ({ name }) => {
      const href = `#now?${new URLSearchParams({ source: name })}`;
      return h("a.button", { href, ariaCurrent: name === source?.name || null }, name);
    };
    fill($("#sources"), sources.length > 1 && sources.map(chip));
    if (!song || $("#stage").dataset.key !== `${source.name} ${song.id}`) {
      $("#stage").dataset.key = song ? `${source.name} ${song.id}` : "";
      fill($("#glow"), song && cover(song));
      fill($("#stage"), song ? playing(source) : waiting(source));
    }
    fill($("#before"), shelf("Before", before));
    fill($("#after"), shelf(kind === "mpd" ? "Up next" : "Could follow", next));
  }
  tick();
}

function playing({ name, song }) {
  const times = h("p.times", h("span"), h("span", clock(song.duration)));
  const bar = h("progress", { max: song.duration, value: 0, ariaLabel: "Position" });
  const about = h(
    "div",
    h("p.eyebrow.live", dotted("Now playing", name)),
    h(song.title.length > 28 ? "h1.long" : "h1", song.title),
    h("p.artist", song.artist),
    h("p.muted.album", dotted(song.album, song.year)),
    h("div.position", { ariaLive: "off" }, bar, times),
  );
  return [cover(song, true), about];
}

function waiting(source) {
  let words = ["Nothing is playing", "Songs show here as they play."];
  if (source?.live) words = ["Listening…", "The next song that is in the library will show here."];
  else if (!source && session.role === "owner") {
    words[1] = "Play something in MPD, or follow the room with `tunehound listen --follow`.";
  }
  const eyebrow = source && h("p.eyebrow", source.name);
  const about = h("div", eyebrow, h("h1.long", words[0]), h("p.lede", prose(words[1])));
  return [h("span.vinyl"), about];
}

function shelf(title, songs) {
  const rows = songs.slice(0, 3).map((song) => h("li", h("span.song", cover(song), credit(song))));
  return rows.length && [h("h2.eyebrow", title), h("ol.songs", rows)];
}

function tick() {
  const seconds = place();
  if (typeof seconds !== "number" || !$("#stage progress")) return;
  $("#stage progress").value = seconds;
  fill($("#stage .times span"), clock(seconds));
}

/** Asked for again and again, since the guests' token may be withdrawn. */
async function invite() {
  try {
    const { code } = await get("invitation");
    const dark = (row, y) => [...row].map((cell, x) => (cell === "1" ? `M${x} ${y}h1v1h-1z` : ""));
    const viewBox = `-3 -3 ${code.length + 6} ${code.length + 6}`;
    const picture = svg("svg", { viewBox }, svg("path", { d: code.flatMap(dark).join("") }));
    const words = h("p", h("b", "What’s this song?"), h("small", "Scan to ask."));
    fill(
      $("#invitation"),
      words,
      h("span.qr", { role: "img", ariaLabel: "A QR code for guests" }, picture),
    );
  } catch (error) {
    if (error.code !== "not_found" || session.role !== "owner") return;
    const hint = "With `--host 0.0.0.0`, a QR code here lets guests in.";
    fill($("#invitation"), h("p.muted.hint", prose(hint)));
  }
}

async function stayAwake() {
  if (document.fullscreenElement) await navigator.wakeLock?.request().catch(() => {});
}

$("#fullscreen").hidden = !document.fullscreenEnabled;
$("#fullscreen").onclick = () =>
  attempt(() =>
    document.fullscreenElement ? document.exitFullscreen() : $("#now").requestFullscreen(),
  );
document.addEventListener("fullscreenchange", stayAwake);
document.addEventListener("visibilitychange", stayAwake);
