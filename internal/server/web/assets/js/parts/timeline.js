// The stretch of a recording that is on show, and the ways to move it.

import { el } from "../dom.js";
import { count, duration, number, whole } from "../text.js";

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Timeline {
  #listeners = [];

  /** Takes the server's {samples, rate, window}. */
  constructor({ samples, rate, window }) {
    Object.assign(this, { samples, rate, start: 0, length: window });
  }

  get query() {
    const start = Math.round(this.start);
    return { start, end: Math.min(start + Math.round(this.length), this.samples) };
  }

  /** Calls the listener now and after each move. */
  watch(listener) {
    this.#listeners.push(listener);
    listener();
  }

  move(start, length = this.length) {
    this.length = length;
    this.start = clamp(start, 0, this.samples - length);
    for (const listener of this.#listeners) listener();
  }

  pan(windows) {
    this.move(this.start + windows * this.length);
  }

  /** Scales the window, and keeps the point at the share `anchor` of it in place. */
  zoom(factor, anchor = 0.5) {
    const length = clamp(this.length * factor, Math.min(16, this.samples), this.samples);
    this.move(this.start + anchor * (this.length - length), length);
  }

  /** Returns buttons, a slider and a read-out. */
  controls() {
    const button = (face, name, click) => el("button", { type: "button", "aria-label": name, title: name, click }, face);
    const slider = el("input.scrub", { type: "range", min: 0, step: "any", "aria-label": "Position in the recording" });
    slider.addEventListener("input", () => this.move(slider.valueAsNumber));
    const readout = el("span.span");
    this.watch(() => {
      slider.max = this.samples - this.length;
      slider.value = this.start;
      slider.disabled = this.length >= this.samples;
      slider.ariaValueText = readout.textContent = this.#describe();
    });
    return el("div.row", {},
      el("div.joined", {}, button("←", "Earlier", () => this.pan(-0.5)), button("→", "Later", () => this.pan(0.5))),
      el("div.joined", {},
        button("−", "Zoom out", () => this.zoom(2)),
        button("+", "Zoom in", () => this.zoom(0.5)),
        button("All", "Show all", () => this.zoom(Infinity))),
      slider, readout);
  }

  #describe() {
    const { start, end } = this.query;
    if (end - start === this.samples) return `All ${this.rate ? duration(end / this.rate) : count(end, "sample")}`;
    if (!this.rate) return `${whole(start)} to ${whole(end)} of ${whole(this.samples)}`;
    const seconds = (sample) => number(Number((sample / this.rate).toFixed(end - start < 5 * this.rate ? 3 : 1)), 8);
    return `${seconds(start)} to ${seconds(end)} s of ${duration(this.samples / this.rate)}`;
  }

  /** Lets a canvas's element pan by dragging and by the arrow keys, and zoom by pinching or by + and −. */
  attach(element, name) {
    element.classList.add("timed");
    Object.assign(element, { tabIndex: 0, role: "group", ariaLabel: `${name}. Arrow keys pan; plus and minus zoom.` });
    const shareAt = (event) => {
      const { left = 0, right = element.clientWidth } = element.querySelector("svg")?.dataset ?? {};
      return (event.clientX - element.getBoundingClientRect().left - left) / (right - left);
    };
    let grabbed;
    element.addEventListener("pointerdown", (event) => {
      element.setPointerCapture(event.pointerId);
      grabbed = this.start + shareAt(event) * this.length;
    });
    element.addEventListener("pointermove", (event) => {
      if (element.hasPointerCapture(event.pointerId)) this.move(grabbed - shareAt(event) * this.length);
    });
    element.addEventListener("wheel", (event) => {
      // A pinch arrives as a wheel with Ctrl held. A plain vertical wheel is left to scroll the page.
      if (event.ctrlKey || event.metaKey) this.zoom(Math.exp(clamp(event.deltaY, -40, 40) / 100), clamp(shareAt(event), 0, 1));
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(event.deltaX / element.clientWidth);
      else return;
      event.preventDefault();
    }, { passive: false });
    element.addEventListener("keydown", (event) => this.#press(event));
  }

  #press(event) {
    const action = {
      ArrowLeft: () => this.pan(-0.25),
      ArrowRight: () => this.pan(0.25),
      PageUp: () => this.pan(-1),
      PageDown: () => this.pan(1),
      Home: () => this.move(0),
      End: () => this.move(Infinity),
      "+": () => this.zoom(0.5),
      "=": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      0: () => this.zoom(Infinity),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
