// Stacked channels, a page of them at a time: a dataset's preview, and a job's before and after.

import { el } from "../dom.js";
import { whole } from "../text.js";
import { Canvas } from "./figure.js";

/**
 * Takes the server's description of the stack. `extra` returns the rest of the figure's query.
 * Returns {element, update}.
 */
export function channelStack(base, { figure: spec, channels, page }, timeline, signal, extra = () => ({})) {
  const canvas = new Canvas(`${base}/figures/${spec.name}`, spec.height, signal);
  const range = el("span.span", { "aria-live": "polite" });
  let first = 0;

  function update() {
    range.textContent = `Channels ${whole(first + 1)} to ${whole(Math.min(first + page, channels))} of ${whole(channels)}`;
    canvas.show({ ...timeline.query, first_channel: first, ...extra() });
  }
  function turn(face, name, pages) {
    const click = () => {
      first = Math.min(Math.max(first + pages * page, 0), channels - page);
      update();
    };
    return el("button", { type: "button", "aria-label": name, title: name, click }, face);
  }

  timeline.attach(canvas.element, spec.title);
  timeline.watch(update);
  const pager = channels > page && el("div.row", {}, range, el("div.joined", {}, turn("↑", "Earlier channels", -1), turn("↓", "Later channels", 1)));
  const heading = el("div.row.apart", {}, el("h2", {}, spec.title), pager);
  return { update, element: el("section.card", {}, heading, canvas.element, timeline.controls()) };
}
