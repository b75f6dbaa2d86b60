// Plays a source. The sound is fetched only when asked for, because a long recording's is large.

import { localCopy } from "../api.js";
import { actionButton, el, errorSlot } from "../dom.js";

/** Returns {element, load(path)}. */
export function player(label, signal) {
  const audio = el("audio", { controls: true, hidden: true, "aria-label": label });
  const errors = errorSlot();
  let path;
  const button = actionButton("button", `▶ ${label}`, errors, "Could not play", async () => {
    const wanted = path;
    const address = await localCopy(wanted, signal);
    if (wanted !== path) return URL.revokeObjectURL(address);
    Object.assign(audio, { src: address, hidden: false });
    button.hidden = true;
    audio.focus();
    await audio.play().catch((error) => {
      // Some browsers forget the click during a fetch. The player's own button still works.
      if (error.name !== "NotAllowedError") throw error;
    });
  });
  function load(next) {
    if (next === path) return;
    path = next;
    audio.pause();
    URL.revokeObjectURL(audio.src);
    audio.hidden = true;
    button.hidden = false;
  }
  signal.addEventListener("abort", () => load(null));
  return { load, element: el("div.row.player", {}, button, audio, errors.element) };
}
