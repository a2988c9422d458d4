// Calling the server. Every address is relative, so that a proxy may put the page in a folder.

/** What the token can do: see GET /api/session. */
export const session = {};

let token = localStorage.getItem("tunehound-token") ?? "";

/** Tries a token, or else the kept one. A token that fails replaces none that works. */
export async function enter(offered = token) {
  const reply = await request("POST", "session", {}, { token: offered });
  Object.assign(session, await reply.json());
  token = offered;
  localStorage.setItem("tunehound-token", token);
}

export async function request(method, route, parameters = {}, options = {}) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(parameters)) {
    for (const value of [values].flat()) if ((value ?? "") !== "") query.append(name, value);
  }
  const headers = { authorization: `Bearer ${encodeURIComponent(options.token ?? token)}` };
  const reply = await fetch(`api/${route}?${query}`, { method, headers, ...options }).catch(
    (error) => {
      if (error.name === "AbortError") throw error;
      throw failure({ code: "unreachable", message: "the server cannot be reached" });
    },
  );
  if (reply.ok) return reply;
  if (reply.status === 401 && !("token" in options)) dispatchEvent(new Event("withdrawn"));
  const fallback = { message: `the server answered with HTTP ${reply.status}` };
  throw failure({ ...(await reply.json().catch(() => fallback)), status: reply.status });
}

export const failure = (error) => Object.assign(new Error(error.message), error);
export const get = async (...call) => (await request("GET", ...call)).json();
export const post = async (...call) => (await request("POST", ...call)).json();
export const download = async (...call) => (await request("GET", ...call)).blob();

/** Yields server-sent events. EventSource would not send the token, nor a body. */
export async function* events(...call) {
  const reader = (await request(...call)).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const blocks = (rest + piece.value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) yield JSON.parse(block.slice("data: ".length));
  }
}

export function checkSize(file, bytes) {
  if (file.size > bytes) {
    throw failure({ code: "too_large", message: `a file may hold ${bytes / 1e6} MB at most` });
  }
}

export async function sample(name) {
  return new File([await download(`samples/${encodeURIComponent(name)}`)], `${name}.flac`);
}
