// The Plays screen: the stored history, and the tracklist of a mix.

import { download, get } from "./api.js";
import { $, attempt, clock, counted, fill, h, loader, notice, save } from "./dom.js";
import { offerSample } from "./mix.js";
import { songRow } from "./songs.js";

const LATEST = 200;
const GAPS = { unknown: "Not in the library", outage: "The source was away" };

const form = $("#period");
const load = loader($("#history"));

export function show() {
  offerSample();
  refresh();
  attempt(async () => {
    const select = form.elements.name;
    const chosen = select.value;
    const names = (await get("now")).sources.filter((each) => each.kind === "source");
    const options = names.map(({ name }) => h("option", { value: name }, name));
    fill(select, select.options[0], options).value = chosen;
  });
}

function period() {
  const days = form.days.value;
  const since = days && new Date(Date.now() - days * 86_400_000).toISOString();
  return { name: form.elements.name.value, since };
}

function refresh() {
  load(async (signal) => {
    const rows = await (form.view.value === "totals" ? totals : latest)(signal);
    const advice = "`tunehound listen --follow` keeps a history of what the room plays.";
    return rows.length ? rows : notice("No plays", advice);
  });
}

async function latest(signal) {
  const entries = (await get("history", { ...period(), last: LATEST }, { signal })).reverse();
  const days = new Map();
  for (const entry of entries) {
    const day = new Date(entry.started).toLocaleDateString([], { dateStyle: "full" });
    days.set(day, [...(days.get(day) ?? []), row(entry)]);
  }
  const lists = [...days].map(([day, rows]) => [h("h3.eyebrow", day), h("ol.songs", rows)]);
  if (entries.length === LATEST) lists.push(h("p.muted.centre", "The CSV holds the earlier ones."));
  return lists;
}

function row(entry) {
  const time = new Date(entry.started).toLocaleTimeString([], { timeStyle: "short" });
  const isOn = entry.open && entry.type !== "unknown"; // that stays open for a minute after its end
  const length = isOn ? "now" : clock((new Date(entry.ended) - new Date(entry.started)) / 1000);
  const extras = [h("span.badge.wide", entry.name), h("span.time.wide", length)];
  const item = entry.song
    ? songRow(entry.song, [entry.song], extras)
    : h("li.gap", h("span.song", GAPS[entry.type]), extras);
  item.prepend(h("span.time.when", time));
  return item;
}

async function totals(signal) {
  const found = await get("totals", period(), { signal });
  const songs = found.map((total) => total.song);
  const rows = found.map(({ song, plays }) =>
    songRow(song, songs, h("span.badge", counted(plays, "play"))),
  );
  return rows.length ? [h("ol.songs", rows)] : [];
}

form.onchange = refresh;
$("#csv").onclick = () =>
  attempt(async () => save(await download("history.csv", period()), "plays.csv"));
