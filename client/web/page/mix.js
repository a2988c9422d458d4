// A mix's timeline. The server keeps no upload, so its spots are played from the file on this device.

import { checkSize, events, failure, sample, session } from "./api.js";
import { $, button, clock, counted, dotted, fill, h, loader, onFile, save, toast } from "./dom.js";
import { audio, isPlayingFile, play, playFile } from "./player.js";
import { cover, credit, tinted, warp } from "./songs.js";

const FILES = { csv: ["CSV", "csv"], cue: ["Cue sheet", "cue"], chapters: ["Chapters", "txt"] };

const load = loader($("#mix"));
let follow = () => {};

export function offerSample() {
  if (session.samples.includes("A mix") && !$("#mix-buttons button")) {
    $("#mix-buttons").append(
      button("Try a sample", null, async () => upload(await sample("A mix"))),
    );
  }
}

function upload(file) {
  load(async (signal) => {
    checkSize(file, session.mix_bytes);
    const words = h("span", `Sending ${file.name}…`);
    const bar = h("progress", { ariaLabel: "Progress" });
    const cancel = button("Cancel", null, () => load(async () => null));
    fill($("#mix"), h("div.working", { role: "status" }, words, bar, cancel)).ariaBusy = null;
    const length = lengthOf(file);
    const options = { body: file, signal };
    for await (const event of events("POST", "tracklist", { file: file.name }, options)) {
      if (event.type === "error") throw failure(event);
      if (event.type === "tracklist") return tracklist(file, event);
      fill(words, `Searched ${clock(event.heard)}`);
      if (length()) bar.value = event.heard / length();
    }
    throw failure({ message: "the connection was lost" });
  });
}

/** Returns a function that gives the file's seconds, once the browser has found them. */
function lengthOf(file) {
  const probe = h("audio", { preload: "metadata", src: URL.createObjectURL(file) });
  probe.onloadedmetadata = probe.onerror = () => URL.revokeObjectURL(probe.src);
  return () => (Number.isFinite(probe.duration) ? probe.duration : 0);
}

function tracklist(file, { entries, duration, files }) {
  const plays = entries.filter((entry) => entry.song);
  const hear = (seconds) =>
    playFile(file, seconds, () => {
      const entry = plays.findLast(({ start, end }) => start <= seconds && seconds < end);
      const instead = entry ? ", so this is the library’s copy" : "";
      toast(`This browser cannot play the mix${instead}.`);
      if (entry)
        play([entry.song], entry.song, entry.offset + (seconds - entry.start) * entry.speed);
    });
  const row = (entry) => {
    const content = entry.song
      ? [cover(entry.song), credit(entry.song, warp(entry))]
      : "Not in the library";
    const main = h("button.song", { type: "button", onclick: () => hear(entry.start) }, content);
    const length = h("span.time", clock(entry.end - entry.start));
    return h(entry.song ? "li" : "li.gap", h("span.time.when", clock(entry.start)), main, length);
  };
  const stem = file.name.replace(/\.[^.]*$/, "");
  const saver = ([form, [label, suffix]]) =>
    button(label, "save", () => {
      if (form in files) save(new Blob([files[form]]), `${stem}.${suffix}`);
      else toast("A cue sheet cannot name a file with a quote in its name. Rename the mix.");
    });
  return [
    h("h3", dotted(file.name, counted(plays.length, "song"))),
    timeline(file, entries, duration, hear),
    h("p.times", h("span", "0:00"), h("span", clock(duration / 2)), h("span", clock(duration))),
    h("ol.songs", entries.map(row)),
    h("div.chips.toolbar", Object.entries(FILES).map(saver)),
  ];
}

/** Plays take turns between two lanes, like a DJ's decks, so that crossfades show. */
function timeline(file, entries, duration, hear) {
  const percent = (seconds) => `${(100 * seconds) / duration}%`;
  const block = ({ song, start, end }, place) => {
    const element = song ? tinted(h("span.block", song.title), song.title) : h("span.block.gap");
    const top = `${(place % 2) * 50}%`;
    Object.assign(element.style, { left: percent(start), width: percent(end - start), top });
    return element;
  };
  const needle = h("span.needle", { hidden: true });
  const spot = h("input", { type: "range", max: Math.floor(duration), value: 0 });
  spot.ariaLabel = "Hear a spot";
  spot.onchange = () => hear(Number(spot.value));
  follow = () => {
    needle.hidden = !isPlayingFile(file);
    needle.style.left = percent(audio.currentTime);
  };
  return h("div.timeline", entries.map(block), needle, spot);
}

audio.addEventListener("timeupdate", () => follow());
onFile($("#mix-file"), upload);
