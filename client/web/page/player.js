// The player at the foot of the page. It plays songs of the library, or a file on this device.

import { $, button, clock, fill, h, icon, toast } from "./dom.js";
import { cover, credit } from "./songs.js";

export const audio = $("audio");

let queue = [];
let song = null;
let file = null;
let start = 0;
let onUnplayable = null;

export const isCurrent = (other) => other.id === song?.id;
export const isPlayingFile = (other) => other === file;
export const pause = () => audio.pause();

export function play(songs, first = songs[0], seconds = 0) {
  queue = songs.slice(songs.indexOf(first) + 1).filter((other) => !other.offline);
  [song, file, start] = [first, null, seconds];
  const skip = () => {
    toast(`${first.title} cannot be played${first.offline ? ": its file is offline" : ""}.`);
    next();
  };
  // The browser knows best what it can play: if it fails, the server converts.
  load(`api/songs/${song.id}/audio`, () => load(`api/songs/${first.id}/audio?format=wav`, skip));
  present([cover(song), credit(song)], song);
}

export function playFile(chosen, seconds, otherwise) {
  if (chosen === file) {
    audio.currentTime = seconds;
    return resume();
  }
  [queue, song, file, start] = [[], null, chosen, seconds];
  load(URL.createObjectURL(chosen), () => {
    close();
    otherwise();
  });
  const about = { title: chosen.name, artist: "From this device" };
  return present([h("span.cover"), credit(about)], about);
}

function load(address, otherwise) {
  URL.revokeObjectURL(audio.src);
  onUnplayable = otherwise;
  audio.src = address;
  audio.currentTime = start;
  resume();
}

function present(content, about) {
  fill($("#playing"), content);
  $("#player").hidden = !about;
  forward.disabled = !queue.length;
  for (const row of document.querySelectorAll("[data-song]")) {
    row.ariaCurrent = Number(row.dataset.song) === song?.id || null;
  }
  if (navigator.mediaSession) navigator.mediaSession.metadata = about && new MediaMetadata(about);
}

function resume() {
  audio.play().catch(() => {}); // the error event tells of it
}

function next() {
  if (queue.length) play(queue);
}

function close() {
  [queue, song, file] = [[], null, null];
  audio.removeAttribute("src");
  audio.load();
  present([], null);
}

const toggle = button("Pause", "pause", () => (audio.paused ? resume() : pause()), ".icon.primary");
const forward = button("Next song", "next", next, ".icon");
const seek = $("#seek");
let dragging = false;

fill($("#controls"), toggle, forward, button("Close the player", "close", close, ".icon"));
audio.onerror = () => {
  start = audio.currentTime || start;
  onUnplayable();
};
audio.onended = next;
audio.onplay = audio.onpause = () => {
  toggle.title = toggle.ariaLabel = audio.paused ? "Play" : "Pause";
  fill(toggle, icon(audio.paused ? "play" : "pause"));
};
audio.ontimeupdate = audio.ondurationchange = () => {
  const length = Number.isFinite(audio.duration) ? audio.duration : (song?.duration ?? 0);
  seek.max = Math.floor(length);
  if (!dragging) seek.value = audio.currentTime;
  seek.ariaValueText = clock(seek.value);
  fill($("#elapsed"), clock(seek.value));
  fill($("#length"), clock(length));
};
seek.oninput = () => {
  dragging = true;
  fill($("#elapsed"), clock(seek.value));
};
seek.onchange = () => {
  dragging = false;
  audio.currentTime = seek.value;
};
navigator.mediaSession?.setActionHandler("nexttrack", next);
