// The component browser: look at each component, tick those to remove, compare, and download.

import { withQuery } from "../api.js";
import { el, errorSlot, facts, fill, select } from "../dom.js";
import { channelStack } from "./channels.js";
import { curlCommand } from "./curl.js";
import { downloadControls } from "./download.js";
import { figure } from "./figure.js";
import { gallery } from "./gallery.js";
import { player } from "./player.js";
import { Timeline } from "./timeline.js";

/** The component on show and those ticked. Both live in the address, so a reload or a link keeps them. */
class Selection {
  #listeners = [];

  constructor(size, query) {
    this.exists = (index) => Number.isInteger(index) && index >= 0 && index < size;
    const listed = (name) => (query.get(name) ?? "").split(",").filter(Boolean).map(Number).filter(this.exists);
    this.current = listed("component")[0] ?? 0;
    this.ticked = new Set(listed("exclude"));
  }

  get exclude() {
    return [...this.ticked].sort((a, b) => a - b);
  }

  /** Calls the listener now and after each change. */
  watch(listener) {
    this.#listeners.push(listener);
    listener();
  }

  choose(index) {
    if (this.exists(index)) this.current = index;
    this.#announce();
  }

  toggle(index) {
    if (!this.ticked.delete(index)) this.ticked.add(index);
    this.#announce();
  }

  tick(indices) {
    for (const index of indices) this.ticked.add(index);
    this.#announce();
  }

  #announce() {
    for (const listener of this.#listeners) listener();
  }
}

function inspector({ base, browser, selection, timeline, signal }) {
  const title = el("div.row");
  const statistics = el("div");
  const box = el("input", { type: "checkbox", change: () => selection.toggle(selection.current) });
  const sound = browser.audio && player("Play this source", signal);
  const figures = browser.figures.map((spec) => ({ spec, ...figure(base, spec, signal) }));
  const timed = figures.find(({ spec }) => spec.timed);
  if (timed) {
    timeline.attach(timed.canvas.element, timed.spec.title);
    timed.element.append(timeline.controls());
  }
  function draw() {
    const query = { component: selection.current, order: browser.order };
    for (const { spec, canvas } of figures) canvas.show(spec.timed ? { ...query, ...timeline.query } : query);
  }
  timeline?.watch(draw);
  selection.watch(() => {
    const { index, name, suggested, statistics: list } = browser.components[selection.current];
    fill(title, el("h2", {}, `Component ${index}`, name && `: ${name}`), suggested && el("span.badge.suggested", {}, "suggested for removal"));
    fill(statistics, facts(list));
    box.checked = selection.ticked.has(index);
    if (sound) sound.load(withQuery(`${base}/matrices/sources`, { components: index, order: browser.order, format: "wav" }));
    draw();
  });
  return el("section.card.inspector", {},
    el("div.row.apart", {}, title, browser.cleans && el("label.check", {}, box, "Remove")),
    statistics, sound && sound.element,
    el("div.panels", {}, figures.map(({ element }) => element)));
}

function cleaning(context) {
  const { base, browser, selection, timeline, view, signal } = context;
  const query = () => ({ exclude: selection.exclude, order: browser.order });
  const stack = browser.stack && channelStack(base, browser.stack, timeline, signal, query);
  const errors = errorSlot();
  const state = el("p", { role: "status" });
  const curl = curlCommand();
  const { format, button, request } = downloadControls(context, view.formats, "button.primary", "Download cleaned", errors,
    () => ({ path: `${base}/matrices/cleaned`, query: query(), name: "cleaned" }));
  const describe = () => curl.show(request().path, "-o", request().filename);
  format.addEventListener("change", describe);
  selection.watch(() => {
    const { exclude } = selection;
    if (exclude.length === 0) fill(state, el("span.muted", {}, "Tick the components to remove."));
    else fill(state, `Removing component${exclude.length > 1 ? "s" : ""} `, el("strong", {}, exclude.join(", ")));
    stack?.update();
    describe();
  });
  return [stack?.element, el("section.card.cleaning", {}, errors.element, el("div.row", {}, state, format, button)), curl.element];
}

/** `page` holds the job page's {id, base, view, dataset, formats, query, signal}. */
export function componentBrowser(page) {
  const { browser } = page.view;
  const address = (query) => withQuery(`#/jobs/${page.id}`, query);
  const selection = new Selection(browser.components.length, page.query);
  selection.watch(() => {
    if (!page.signal.aborted) history.replaceState(null, "", address({ order: browser.order, component: selection.current || null, exclude: selection.exclude }));
  });
  const orderPicker = browser.orders && select(
    { "aria-label": "Order of the model", change: (event) => (location.hash = address({ order: event.target.value })) },
    browser.orders.map((order) => [order, `Order ${order}`]), browser.order);
  const context = { ...page, browser, selection, orderPicker, timeline: browser.timeline && new Timeline(browser.timeline) };
  return el("div.stack", {}, el("div.browser", {}, gallery(context), inspector(context)), browser.cleans && cleaning(context));
}
