// The router. A page is an async function from {id, query, signal, redraw} to {title, content}.
// Its signal aborts when the user leaves it.

import { el, fill, problem } from "./dom.js";
import { datasetPage } from "./pages/dataset.js";
import { jobPage } from "./pages/job.js";
import { datasetsPage, homePage, jobsPage } from "./pages/lists.js";

const routes = [
  [/^\/?$/, homePage],
  [/^\/datasets$/, datasetsPage],
  [/^\/datasets\/([\w-]+)$/, datasetPage],
  [/^\/jobs$/, jobsPage],
  [/^\/jobs\/([\w-]+)$/, jobPage],
];

const main = document.querySelector("main");
let visit;
let shownPath;

async function load(path, context) {
  try {
    const [pattern, page] = routes.find(([pattern]) => pattern.test(path)) ?? [];
    if (!page) throw new Error("There is no such page.");
    return await page({ id: pattern.exec(path)[1], ...context });
  } catch (error) {
    const retry = el("div.row", {}, el("button", { click: draw }, "Try again"), el("a", { href: "#/" }, "Start page"));
    return { title: "Error", content: [problem("This page could not be shown", error.message), retry] };
  }
}

async function draw() {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  const [path, query] = location.hash.slice(1).split("?");
  const { title, content } = await load(path, { query: new URLSearchParams(query), signal, redraw: draw });
  if (signal.aborted) return;
  document.title = title ? `${title} · icad` : "icad";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash && `#${path}`.startsWith(link.hash) ? "page" : null;
  }
  // A picker that only changed the query keeps the focus, so the keyboard can go on with it.
  const picker = path === shownPath && document.activeElement.matches("select") && document.activeElement.ariaLabel;
  shownPath = path;
  fill(main, content).focus({ preventScroll: true });
  if (picker) main.querySelector(`select[aria-label="${picker}"]`)?.focus();
  else scrollTo(0, 0);
}

addEventListener("hashchange", draw);
// A file dropped beside its target would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
draw();
