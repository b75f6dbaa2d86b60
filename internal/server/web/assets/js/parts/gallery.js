// The tiles of the component browser: one radio button to look at a component, one checkbox to remove it.

import { el } from "../dom.js";
import { Canvas } from "./figure.js";

const thumbnailHeight = 74;

function tile(component, context) {
  const { index, name, share, suggested } = component;
  const { base, browser, selection, signal } = context;
  const radio = el("input.unseen", {
    type: "radio", name: "component", value: index, change: () => selection.choose(index),
    "aria-label": `Component ${name ?? index}, ${share} of the variance${suggested ? ", suggested for removal" : ""}`,
  });
  const box = el("input", { type: "checkbox", tabindex: -1, "aria-label": `Remove component ${index}`, change: () => selection.toggle(index) });
  const thumbnail = new Canvas(`${base}/figures/thumbnail`, thumbnailHeight, signal).show({ component: index, order: browser.order });
  const element = el("div.tile", {},
    el("label.choose", {}, radio, el("span.name", { title: name }, name ?? String(index)), thumbnail.element,
      suggested ? el("span.share.suggested", {}, "suggested") : el("span.share", {}, share)),
    browser.cleans && el("label.tick", {}, box));
  selection.watch(() => {
    element.classList.toggle("current", (radio.checked = selection.current === index));
    element.classList.toggle("ticked", (box.checked = selection.ticked.has(index)));
  });
  return element;
}

export function gallery(context) {
  const { browser, selection } = context;
  const tiles = el("div.tiles", { role: "radiogroup", "aria-label": "Components" }, browser.components.map((component) => tile(component, context)));

  // Radio buttons already step with the arrow keys. This makes up and down move by rows, and Space tick.
  tiles.addEventListener("keydown", (event) => {
    if (event.target.type !== "radio") return;
    const columns = getComputedStyle(tiles).gridTemplateColumns.split(" ").length;
    const step = { ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (step) selection.choose(selection.current + step);
    else if (event.key === " " && browser.cleans) selection.toggle(selection.current);
    else return;
    event.preventDefault();
    tiles.querySelector(".current input").focus();
  });
  tiles.addEventListener("focusin", (event) => event.target.closest(".tile")?.scrollIntoView({ block: "nearest", inline: "nearest" }));

  const suggested = browser.components.filter((component) => component.suggested).map(({ index }) => index);
  const shortcut = browser.cleans && suggested.length > 0 &&
    el("button.quiet", { type: "button", click: () => selection.tick(suggested) }, `Tick ${suggested.length} suggested`);
  return el("section.card.gallery", {},
    el("div.row.apart", {}, el("h2", {}, "Components"), context.orderPicker, shortcut),
    tiles,
    el("p.hint.keys", {}, browser.cleans ? "Arrow keys move. Space ticks a component for removal." : "Arrow keys move."));
}
