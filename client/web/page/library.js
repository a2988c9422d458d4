// The Library screen. The address holds what is shown, so that Back and bookmarks work.

import { get, session } from "./api.js";
import { $, button, clock, counted, dotted, fill, h, icon, loader, notice, sleep } from "./dom.js";
import { cover, credit, modelTabs, songList, songRow, toolbar } from "./songs.js";

const PAGE = 30;
const SIZE = 25;

const form = $("#find");
const load = loader($("#found"));
let wanted = new URLSearchParams();
let status = null;

export function prepare(parameters, token) {
  if (!`${parameters}` && !form.where.value) return get("songs", { limit: PAGE }, { token });
}

export async function show(parameters, left, firstPage) {
  wanted = parameters;
  for (const name of ["text", "sounds"]) form[name].value = wanted.get(name) ?? "";
  if (wanted.has("where")) form.where.value = wanted.get("where"); // else the rule stays in force
  scrollTo(0, 0);
  await refresh(firstPage); // first, as the daemon would count its songs before it listed them
  watchStatus(left);
}

function refresh(firstPage) {
  const views = { to: path, like: alike, failures, duplicates, unmapped, sounds: bySound };
  const name = Object.keys(views).find((each) => wanted.get(each));
  fill($("#picking"));
  return load((signal) => (views[name] ?? search)(signal, firstPage));
}

function asked() {
  const kept = ["from", "like", "model", "to"].filter((name) => wanted.has(name));
  const fields = [...new FormData(form)].filter(([, text]) => text.trim());
  const isNew = form.text.value || form.sounds.value;
  const staying = kept.filter((name) => !isNew || name === "from");
  wanted = new URLSearchParams([...staying.map((name) => [name, wanted.get(name)]), ...fields]);
  history.replaceState(null, "", `#library?${wanted}`);
  refresh();
}

async function search(signal, firstPage) {
  const query = { text: form.text.value, where: form.where.value, limit: PAGE };
  const [{ songs }, from] = await Promise.all([
    (await firstPage) ?? get("songs", query, { signal }),
    wanted.has("from") && get(`songs/${Number(wanted.get("from"))}`, {}, { signal }),
  ]);
  if (from) {
    const words = h("p", "Now pick the song where the path from ", h("b", from.title), " ends.");
    fill($("#picking"), icon("path"), words, h("a.button", { href: "#library" }, "Cancel"));
  }
  if (!songs.length) {
    return query.text || query.where
      ? notice("No song fits", "Try fewer words, or a looser rule.")
      : notice("The library is empty", "Fill it with `tunehound add DIR`.");
  }
  const row = (song) => {
    if (!from) return songRow(song, songs, h("span.time.wide", clock(song.duration)));
    const href = `#library?from=${from.id}&to=${song.id}`;
    return h("li", h("a.song", { href }, cover(song), credit(song, song.album)), icon("path"));
  };
  const list = h("ol.songs", songs.map(row));
  const more = button("Show more", null, async () => {
    const page = (await get("songs", { ...query, after: songs.at(-1).id })).songs;
    songs.push(...page);
    list.append(...page.map(row));
    more.hidden = page.length < PAGE;
  });
  more.hidden = songs.length < PAGE;
  return [!from && (query.text || query.where) && toolbar(songs), list, h("p.centre", more)];
}

function titled(title, ...rest) {
  const back = h("a.button.icon", { href: "#library", ariaLabel: "All songs" }, icon("back"));
  return [h("div.subheading", back, h("h2", title)), rest];
}

async function playlist(signal, query, title, ...extras) {
  const where = form.where.value;
  const { songs, note } = await get("playlist", { size: SIZE, where, ...query }, { signal });
  const why = note && notice("Nothing to follow it", note);
  return titled(title(songs), extras, toolbar(songs), songList(songs), why);
}

function alike(signal) {
  const model = wanted.get("model") ?? "dom";
  const tabs = modelTabs(model, (chosen) => {
    wanted.set("model", chosen);
    asked();
  });
  const query = { seed: wanted.get("like"), model };
  return playlist(signal, query, (songs) => `Like ${songs[0].title}`, tabs);
}

function path(signal) {
  const query = { seed: wanted.get("from"), to: wanted.get("to"), model: "stm", size: 12 };
  return playlist(signal, query, (songs) => `From ${songs[0].title} to ${songs.at(-1).title}`);
}

function bySound(signal) {
  const sounds = wanted.get("sounds");
  return playlist(signal, { sounds }, () => `Sounds: ${sounds}`);
}

async function failures(signal) {
  const { failed, failures: listed } = await get("status", {}, { signal });
  const rows = listed.map(({ path, message }) => h("li", h("code", path), h("small", message)));
  const rest = failed > rows.length && h("p.muted", `And ${failed - rows.length} more.`);
  return titled(`${counted(failed, "file")} could not be indexed`, h("ul.files", rows), rest);
}

async function unmapped(signal) {
  const { mapped, unmapped: count, examples, error } = await get("navidrome", {}, { signal });
  const rows = examples.map((name) => h("li", h("code", name)));
  const advice = "Turn on Report Real Path for the player tunehound, in Navidrome’s settings.";
  return titled(
    `${counted(mapped, "song")} of Navidrome’s mapped, and ${count} not`,
    error ? notice("Navidrome could not be read", error) : count && h("p.muted", advice),
    h("ul.files", rows),
  );
}

async function duplicates(signal) {
  const { count, groups } = await get("duplicates", { limit: 100 }, { signal });
  if (!count) return titled("Duplicates", notice("None", "Each recording is here only once."));
  const group = ({ songs, best_tags }) => {
    const row = (song, place) => {
      const rate = song.bit_rate && `${Math.round(song.bit_rate / 1000)} kbit/s`;
      const marks = [!place && "Keep", song.id === best_tags && "Best tags"].filter(Boolean);
      const facts = dotted(song.codec.toUpperCase(), rate, `${(song.size / 1e6).toFixed(1)} MB`);
      const badges = marks.map((mark) => h("span.badge", mark));
      return h("li", h("code", song.path), h("small", badges, facts));
    };
    const head = h("ol.songs", songRow(songs[0], [songs[0]]));
    return h("div.card", head, h("ul.files", songs.map(row)));
  };
  const rest =
    count > groups.length && notice("There are more", "`tunehound duplicates` lists them all.");
  return titled(`${counted(count, "recording")} with copies`, groups.map(group), rest);
}

async function watchStatus(left) {
  while (!left.aborted) {
    const before = status;
    status = await get("status", {}, { signal: left }).catch(() => null);
    if (status) showStatus();
    // The list follows the library while it is short, or after the daemon comes back.
    const grew = status && before && status.songs !== before.songs && before.songs < PAGE;
    if (grew || (status && !before && $("#found > .notice"))) refresh();
    await sleep(status?.scan || !status ? 1 : 4);
  }
}

function showStatus() {
  const { songs, hours, offline, failed, scan, sounds } = status;
  const length = hours < 1 ? `${Math.round(hours * 60)} min` : counted(Math.round(hours), "hour");
  fill($("#summary"), dotted(counted(songs, "song"), length, offline && `${offline} offline`));
  const bar = scan && h("progress", { max: scan.total, value: scan.done, ariaLabel: "Indexing" });
  fill(
    $("#scan"),
    scan && [h("span", `Indexing ${scan.done} of ${counted(scan.total, "file")}`), bar],
  );
  const links = [
    ["duplicates", "Duplicates"],
    failed && ["failures", `${counted(failed, "file")} failed`],
    session.navidrome && ["unmapped", "Navidrome"],
  ].filter(Boolean);
  if ($("#health").textContent !== links.map(([, label]) => label).join("")) {
    const link = ([name, label]) => h(`a.${name}`, { href: `#library?${name}=1` }, label);
    fill($("#health"), links.map(link));
  }
  form.sounds.disabled = !sounds.length;
  form.sounds.placeholder = sounds.length ? "chill jazz" : "needs tunehound model add";
  if ($("#sounds").children.length !== sounds.length) {
    fill(
      $("#sounds"),
      sounds.map((value) => h("option", { value })),
    );
  }
}

form.text.oninput = () => {
  form.sounds.value = "";
  asked();
};
form.sounds.oninput = () => {
  form.text.value = "";
};
form.where.onchange = form.sounds.onchange = asked;
form.onsubmit = (event) => {
  event.preventDefault();
  asked();
};
