// Songs as every screen shows them, and what can be done with a list of them.

import { download, get, post, session } from "./api.js";
import { button, clock, counted, dotted, h, icon, save, toast } from "./dom.js";
import { isCurrent, pause, play } from "./player.js";

const MODELS = { dom: "Sounds alike", stm: "Smooth flow", apm: "Same dynamics" };
const MOST = 500; // songs in one request

/** Its art; behind that, and if it has none, a record in a colour of its album's own. */
export function cover(song, large = false) {
  const src = `api/songs/${song.id}/cover?size=${large ? 1024 : 128}`;
  const picture = h("img", { alt: "", loading: large ? "eager" : "lazy", src });
  picture.onerror = () => picture.remove();
  return tinted(h("span.cover", picture), song.album || song.title);
}

export function tinted(element, text) {
  const hue = [...text].reduce((sum, letter) => (sum * 37 + letter.codePointAt(0)) % 360, 0);
  element.style.setProperty("--hue", hue);
  return element;
}

export function credit(song, ...more) {
  const below = dotted(song.artist, ...more, song.offline && "offline");
  return h("span.credit", h("b", song.title), h("small", below));
}

export function warp({ speed, pitch }) {
  const change = (ratio, up, down) => {
    const percent = Math.abs(ratio - 1) * 100;
    return percent >= 0.5 && `${percent.toFixed(1)}% ${ratio > 1 ? up : down}`;
  };
  return dotted(change(speed, "fast", "slow"), change(pitch, "sharp", "flat"));
}

/** `songs` is what plays on from it. */
export function songRow(song, songs, ...extras) {
  const content = [cover(song), credit(song, song.album)];
  if (session.role !== "owner") return h("li", h("span.song", content), extras);
  const main = h("button.song", { type: "button", onclick: () => play(songs, song) }, content);
  main.dataset.song = song.id;
  main.ariaCurrent = isCurrent(song) || null;
  const link = (label, symbol, parameter) => {
    const href = `#library?${parameter}=${song.id}`;
    return h("a.button.icon", { href, title: label, ariaLabel: label }, icon(symbol));
  };
  const links = [link("Songs like this", "like", "like"), link("A path from here", "path", "from")];
  return h("li", main, extras, links);
}

export function songList(songs) {
  const row = (song) => songRow(song, songs, h("span.time.wide", clock(song.duration)));
  return h("ol.songs", songs.map(row));
}

/** `place` gives the seconds that the room has reached in the first song, if it is playing that. */
export function toolbar(songs, place) {
  if (session.role !== "owner" || !songs.length) return null;
  const ids = () => songs.slice(0, MOST).map((song) => song.id);
  const toMpd = async () => {
    const position = place && Math.max(0, place()).toFixed(3);
    const { songs: count, refused } = await post("mpd", { song: ids(), position });
    pause();
    const skipped = refused.length ? ` It refused ${refused.length}: ${refused[0]}` : "";
    toast(count ? `MPD is playing ${counted(count, "song")}.${skipped}` : "MPD is already there.");
  };
  const saveM3u = async () => save(await download("m3u", { song: ids() }), "tunehound.m3u");
  const mpd = button(place ? "Carry on in MPD" : "Send to MPD", "speaker", toMpd);
  mpd.hidden = !session.mpd;
  get("session").then(
    (now) => {
      session.mpd = now.mpd;
      mpd.hidden = !now.mpd;
    },
    () => {},
  );
  const playAll = button("Play", "play", () => play(songs));
  return h("div.chips.toolbar", playAll, mpd, button("M3U", "save", saveM3u));
}

export function modelTabs(chosen, open) {
  const tabs = Object.entries(MODELS).map(([model, label]) => {
    const tab = h("button", { type: "button", ariaPressed: model === chosen }, label);
    tab.onclick = () => {
      for (const each of tabs) each.ariaPressed = each === tab;
      open(model);
    };
    return tab;
  });
  return h("div.tabs", tabs);
}
