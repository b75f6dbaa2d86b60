// The REST API, as curl would call it. Paths are relative, so icad can sit under a proxy's prefix.

import { el } from "./dom.js";
import { authorization, renewToken, token } from "./token.js";

const unreachable = "The server did not answer. Check that icad is still running.";

/** Adds a query to a path, leaving out empty values. Lists are joined with commas. */
export function withQuery(path, query) {
  const pairs = Object.entries(query).filter(([, value]) => value != null && String(value) !== "");
  return pairs.length ? `${path}?${new URLSearchParams(pairs).toString().replaceAll("%2C", ",")}` : path;
}

/** Makes a request through `transport`, asking for a token if need be. Throws the server's words, and the field at fault. */
async function exchange(transport) {
  for (;;) {
    const used = token();
    const response = await transport(authorization()).catch((error) => {
      throw error.name === "AbortError" ? error : new Error(unreachable);
    });
    if (response.ok) return response;
    if (response.status === 401 && (await renewToken(used))) continue;
    const { detail, field } = await response.json().catch(() => ({}));
    throw Object.assign(new Error(detail ?? `The server answered ${response.status}.`), { field });
  }
}

export const request = (path, options = {}) =>
  exchange((headers) => fetch(path, { ...options, headers: { ...options.headers, ...headers } }));

export const get = async (path, signal) => (await request(path, { signal })).json();

export async function post(path, body) {
  const content = body && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await request(path, { method: "POST", ...content })).json();
}

export const remove = (path) => request(path, { method: "DELETE" });

/** Posts a file or a form. It uses XMLHttpRequest because fetch reports no progress. */
export async function upload(path, body, onProgress, signal) {
  const transport = (headers) =>
    new Promise((resolve, reject) => {
      const xhr = new XMLHttpRequest();
      xhr.open("POST", path);
      for (const [name, value] of Object.entries(headers)) xhr.setRequestHeader(name, value);
      if (body instanceof File) xhr.setRequestHeader("Content-Type", "application/octet-stream");
      xhr.upload.onprogress = (event) => onProgress(event.loaded / event.total);
      xhr.onload = () => resolve(new Response(xhr.responseText, { status: xhr.status }));
      xhr.onerror = reject;
      xhr.onabort = () => reject(signal.reason);
      signal.addEventListener("abort", () => xhr.abort());
      xhr.send(body);
    });
  return (await exchange(transport)).json();
}

/** Yields the data of each server-sent event. EventSource cannot send a token. */
export async function* events(path, signal) {
  const reader = (await request(path, { signal })).body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}

/** Fetches a body, and returns an address for it that needs no token. The caller revokes it. */
export const localCopy = async (path, signal) => URL.createObjectURL(await (await request(path, { signal })).blob());

export async function save(path, filename) {
  const href = await localCopy(path);
  el("a", { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
