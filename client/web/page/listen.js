// The Listen screen.

import { checkSize, get, post, request, sample, session } from "./api.js";
import { $, attempt, button, clock, dotted, fill, h, onFile, prose, sentence } from "./dom.js";
import { openMicrophone } from "./microphone.js";
import { pause } from "./player.js";
import { cover, modelTabs, songList, toolbar, warp } from "./songs.js";

const WORDS = {
  idle: ["What’s playing?", "Tap the record, and hold your phone toward the music."],
  opening: ["One moment…", "Allow the microphone, if your browser asks."],
  listening: ["Listening…", "Tap again to stop."],
  unknown: [
    "No match",
    "Move closer to a speaker and try again. Only songs in this library can be named.",
  ],
  silence: ["Only silence", "Check that the microphone is not muted or covered, and try again."],
  too_short: ["Too short", "Try again with a few seconds more."],
  empty_library: ["The library is empty", "Its owner can fill it with `tunehound add DIR`."],
  insecure: [
    "The microphone needs HTTPS",
    "Open this page at its `https://` address, which `tunehound web --host 0.0.0.0` gives it. Or record a few seconds and choose that file.",
  ],
  NotAllowedError: [
    "The microphone is blocked",
    "Allow it in this site’s settings, beside the address, and tap again. Or choose a recording.",
  ],
  NotFoundError: ["No microphone", "Plug one in and tap again, or choose a recording."],
  NotReadableError: ["The microphone is busy", "End the call or app that has it, and tap again."],
};
const FILE_WORDS = {
  ...WORDS,
  unknown: ["No match", "Try a clearer passage. Only songs in this library can be named."],
  silence: ["Only silence", "There is no sound in that file. Try another."],
};

let query = null; // the AbortController of the one under way

export function show(_, left) {
  if ($("#listen").dataset.state !== "matched") rest();
  const samples = session.samples.filter((name) => name !== "A mix");
  const trial = (name) => button(name, null, async () => identify(await sample(name)));
  fill($("#samples"), samples.length && h("span.muted", "Or try a sample"), samples.map(trial));
  left.addEventListener("abort", () => query?.abort());
}

function say(state, [title, advice]) {
  $("#listen").dataset.state = state;
  $("#record").ariaLabel = state === "busy" || state === "listening" ? "Stop" : "Listen";
  fill($("#say"), title);
  fill($("#advice"), prose(advice));
}

function rest() {
  if (navigator.mediaDevices) say("idle", WORDS.idle);
  else say("failed", WORDS.insecure);
}

/** Runs one query. Ending its signal closes the microphone, so that comes before the answer. */
async function ask(words, hear) {
  query?.abort();
  const own = new AbortController();
  query = own;
  const outcome = await hear(own.signal).catch((error) => error);
  const wanted = !own.signal.aborted;
  own.abort();
  if (query === own) query = null;
  if (!wanted) return;
  if (outcome.type === "match") answer(outcome);
  else if (outcome.type === "no_match") say("failed", words[outcome.reason]);
  else say("failed", words[outcome.name] ?? ["That did not work", sentence(outcome.message)]);
}

function listen() {
  if (query || !navigator.mediaDevices) {
    query?.abort();
    query = null;
    return rest();
  }
  pause();
  say("busy", WORDS.opening);
  return ask(WORDS, async (signal) => {
    const microphone = await openMicrophone(signal, showLevel);
    const began = performance.now();
    const { id } = await post("listens", { rate: microphone.rate }, { signal });
    let reply = { type: "progress", heard: 0, match_sum: 0 };
    say("listening", WORDS.listening);
    try {
      for (let position = 0; reply.type === "progress";) {
        showProgress(reply);
        const body = await microphone.read();
        reply = await post(`listens/${id}`, { position }, { body, signal });
        position += body.size / 2;
      }
    } catch (error) {
      request("DELETE", `listens/${id}`).catch(() => {});
      throw error;
    }
    const place = () => reply.offset + ((performance.now() - began) / 1000) * reply.speed;
    return { ...reply, place, listen: id };
  });
}

function identify(file) {
  say("busy", ["Listening to the file…", file.name.replaceAll("`", "'")]);
  return ask(FILE_WORDS, async (signal) => {
    checkSize(file, session.clip_bytes);
    const match = await post("identify", {}, { body: file, signal });
    return { ...match, place: () => match.offset + match.heard * match.speed };
  });
}

function showLevel(level) {
  $("#level").value = level;
  $("#record").style.setProperty("--level", level);
}

function showProgress({ heard, match_sum }) {
  $("#sum").value = match_sum / session.threshold;
  $("#record").style.setProperty("--sum", $("#sum").value);
  fill($("#heard"), `${heard.toFixed(1)} s`);
  fill($("#sum-text"), `${Math.max(0, match_sum).toFixed(2)} / ${session.threshold}`);
}

function answer(match) {
  const { song } = match;
  const lists = h("div.lists");
  const title = h("h1", { tabIndex: -1 }, song.title);
  const facts = dotted(
    `At ${clock(match.offset)}`,
    `named in ${match.heard.toFixed(1)} s`,
    warp(match),
  );
  const again = () => {
    $("#listen").dataset.state = "idle";
    $("#record").focus();
    listen();
  };
  const choose = () => $("#clip").click();
  const hero = h(
    "div.hero",
    cover(song, true),
    title,
    h("p.artist", song.artist),
    h("p.muted", dotted(song.album, song.year)),
    h("p.facts", facts),
    h(
      "p.chips",
      button("Listen again", "mic", again, ".primary"),
      button("Choose a file", "file", choose, ".icon"),
      button("Back", "close", rest, ".icon"),
    ),
  );
  fill($("#answer"), hero, lists);
  $("#listen").dataset.state = "matched";
  title.focus({ preventScroll: true });
  scrollTo(0, 0);
  attempt(async () => {
    const playlists = match.playlists ?? (await get(`listens/${match.listen}/playlists`));
    const body = h("div");
    const open = (model) => {
      const { songs } = playlists.find((playlist) => playlist.model === model);
      fill(body, toolbar(songs, match.place), songList(songs));
    };
    if (!playlists.length) return;
    fill(lists, modelTabs(playlists[0].model, open), body);
    open(playlists[0].model);
  });
}

$("#record").onclick = listen;
onFile($("#clip"), identify);
