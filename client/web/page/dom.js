// Building the page. Strings only ever become text nodes, so a tag cannot become markup.

export const $ = (selector) => document.querySelector(selector);

/** `h("p.muted", {title}, ...children)`. The properties may be left out; false is no child. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  if (rest[0]?.constructor === Object) Object.assign(element, rest.shift());
  return fill(element, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, children);
}

export function icon(name) {
  return svg("svg", { "aria-hidden": true }, svg("use", { href: `icons.svg#${name}` }));
}

/** A button whose action may be slow, and may fail. */
export function button(label, symbol, action, kind = "") {
  const element = h(`button${kind}`, { type: "button" }, symbol && icon(symbol));
  if (kind.includes(".icon")) element.title = element.ariaLabel = label;
  else element.append(label);
  element.onclick = async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = true;
    await attempt(action);
    element.ariaBusy = null;
  };
  return element;
}

export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    if (error.name !== "AbortError") toast(sentence(error.message));
  }
}

let toastTimer;
export function toast(text) {
  $("#toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill($("#toast")), 3000 + 40 * text.length);
}

/** Text in which `backticks` mark commands, as in the server's messages. */
export function prose(text) {
  return text.split("`").map((part, place) => (place % 2 ? h("code", part) : part));
}

export function notice(title, advice) {
  return h("div.notice", { role: "status" }, h("h3", title), h("p.muted", prose(advice)));
}

/** Fills an element with what the latest of several overlapping loads gives, or with its error. */
export function loader(element) {
  let running;
  return async (load) => {
    running?.abort();
    running = new AbortController();
    const { signal } = running;
    element.ariaBusy = true;
    const content = await load(signal).catch((error) =>
      notice("That did not work", sentence(error.message)),
    );
    if (!signal.aborted) fill(element, content).ariaBusy = null;
  };
}

/** Calls back with a file that is chosen with an input, or dropped on its screen. */
export function onFile(input, take) {
  const screen = input.closest("section");
  input.onchange = () => {
    if (input.files[0]) take(input.files[0]);
    input.value = "";
  };
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (screen.hidden || !event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      screen.classList.toggle("dropping", type === "dragover");
      if (type === "drop" && event.dataTransfer.files[0]) take(event.dataTransfer.files[0]);
    });
  }
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function clock(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  const two = (number) => String(number % 60).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  return `${minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes)}`}:${two(whole)}`;
}

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
export const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/[^.]$/, "$&.");
export const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
