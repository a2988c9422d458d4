// Letting the visitor in, and showing the screen that the address names.

import { enter, session } from "./api.js";
import { $, fill, prose, sentence, sleep } from "./dom.js";

const SCREENS = {
  listen: () => import("./listen.js"),
  now: () => import("./now.js"),
  library: () => import("./library.js"),
  plays: () => import("./plays.js"),
};
const WAY_IN =
  "Scan the QR code on the screen in the room. If this server is yours, `tunehound web --links` prints your link.";

let visit = new AbortController();
let turns = 0;
let wasOwner = false;

function reveal(name) {
  visit.abort();
  visit = new AbortController();
  for (const screen of document.querySelectorAll("main > section")) {
    screen.hidden = screen.id !== name;
  }
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
    link.hidden = "owner" in link.dataset && session.role !== "owner";
  }
  $("nav").hidden = name === "door";
  document.body.dataset.screen = name;
  return visit.signal;
}

/**
 * A screen's `show` gets the address's parameters, and a signal that ends when it is left. If it
 * has `prepare`, that runs while the token is being tried, and `show` gets its result too.
 */
async function route() {
  const turn = ++turns;
  const offered = tokenIn(location.hash);
  if (offered) {
    const rest = location.hash.replace(/token=[\w-]+&?/, "").replace(/[?&]$/, "");
    history.replaceState(null, "", rest);
  }
  const [wanted, query] = location.hash.slice(1).split("?");
  const parameters = new URLSearchParams(query);
  let prepared;
  if (offered || !session.role) {
    prepared = SCREENS[Object.hasOwn(SCREENS, wanted) ? wanted : "listen"]()
      .then((screen) => screen.prepare?.(parameters, offered))
      .catch(() => null);
    if (!(await admit(offered))) return;
  }
  // Hidden screens and the player still hold what the owner saw, and that includes paths.
  if (wasOwner && session.role === "guest") return location.reload();
  wasOwner ||= session.role === "owner";
  const allowed = session.role === "owner" ? Object.keys(SCREENS) : ["listen", "now"];
  const name = allowed.includes(wanted) ? wanted : "listen";
  const screen = await SCREENS[name](); // first, or a tap on its buttons would be lost
  if (turn === turns && session.role) screen.show(parameters, reveal(name), prepared);
}

async function admit(offered) {
  for (;;) {
    try {
      await enter(offered);
      return true;
    } catch (error) {
      if (error.status === 401) return shut(offered ? "That link no longer works. " : "");
      // A screen on a wall may start before its server does.
      shut("", sentence(error.message));
      await sleep(2);
    }
  }
}

function shut(why, advice = WAY_IN) {
  session.role = null;
  reveal("door");
  fill($("#door-why"), prose(why + advice));
  return false;
}

const tokenIn = (text) => text.match(/token=([\w-]+)/)?.[1];

$("#door form").onsubmit = async (event) => {
  event.preventDefault();
  const text = event.target.token.value.trim();
  event.target.reset();
  if (await admit(tokenIn(text) ?? text)) route();
};
addEventListener("withdrawn", () => shut("Your link has been withdrawn. "));
addEventListener("hashchange", route);
route();
