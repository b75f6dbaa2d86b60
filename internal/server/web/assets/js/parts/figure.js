// Plots. The server draws them as SVG, at the size that they have on the page.

import { request, withQuery } from "../api.js";
import { el, fill, problem } from "../dom.js";

// The page's policy lets only this module turn text into elements.
const identity = { createHTML: (text) => text };
const trusted = globalThis.trustedTypes?.createPolicy("icad-figure", identity) ?? identity;

const parseSVG = (text) => new DOMParser().parseFromString(trusted.createHTML(text), "image/svg+xml").documentElement;

/** A box that shows one drawing. It loads when it nears the screen, and again when its width changes. */
export class Canvas {
  #path;
  #query;
  #signal;
  #near = false;
  #loading = false;
  #shown;

  constructor(path, height, signal) {
    this.#path = path;
    this.#signal = signal;
    this.element = el("div.canvas");
    this.element.style.height = `${height}px`;
    const nearness = new IntersectionObserver(
      (entries) => {
        this.#near = entries.at(-1).isIntersecting;
        this.#refresh();
      },
      { rootMargin: "400px" },
    );
    for (const observer of [nearness, new ResizeObserver(() => this.#refresh())]) {
      observer.observe(this.element);
      signal.addEventListener("abort", () => observer.disconnect());
    }
  }

  show(query) {
    this.#query = query;
    this.#refresh();
    return this;
  }

  #wanted() {
    const { clientWidth: width, clientHeight: height } = this.element;
    return this.#near && this.#query && width > 0 ? withQuery(this.#path, { ...this.#query, width, height }) : this.#shown;
  }

  // One request at a time, always for the latest query, so a drag never builds up a backlog.
  async #refresh() {
    if (this.#loading) return;
    this.#loading = true;
    for (let path; !this.#signal.aborted && (path = this.#wanted()) !== this.#shown; this.#shown = path) {
      this.element.ariaBusy = "true";
      try {
        fill(this.element, parseSVG(await (await request(path, { signal: this.#signal })).text()));
      } catch (error) {
        fill(this.element, problem("Not drawn", error.message));
      }
    }
    this.element.ariaBusy = null;
    this.#loading = false;
  }
}

/** A captioned Canvas for one entry of the server's list of figures. */
export function figure(base, spec, signal) {
  const canvas = new Canvas(`${base}/figures/${spec.name}`, spec.height, signal);
  const caption = spec.caption && el("p.hint", {}, spec.caption);
  return { canvas, element: el(spec.wide ? "figure.wide" : "figure", {}, el("figcaption", {}, spec.title), canvas.element, caption) };
}
