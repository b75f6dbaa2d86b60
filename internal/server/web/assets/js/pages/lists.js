// The start page and the two full lists.

import { get, withQuery } from "../api.js";
import { el, select } from "../dom.js";
import { datasetTable, jobTable } from "../parts/tables.js";
import { uploader } from "../parts/upload.js";

export async function homePage({ signal }) {
  const few = { limit: 6 };
  const [formats, datasets, jobs] = await Promise.all([get("v1/formats", signal), datasetTable(few, false, signal), jobTable(few, false, signal)]);
  const recent = (noun, table) =>
    el("section.card", {}, el("div.row.apart", {}, el("h2", {}, `Recent ${noun}`), el("a.hint", { href: `#/${noun}` }, `All ${noun}`)), table);
  return {
    content: [
      el("h1", {}, "Separate a recording into its sources"),
      uploader(formats.items, signal),
      el("div.pair", {}, recent("datasets", datasets), recent("jobs", jobs)),
    ],
  };
}

export async function datasetsPage({ signal }) {
  const heading = el("div.heading", {}, el("h1", {}, "Datasets"), el("a", { href: "#/" }, "Add a dataset"));
  return { title: "Datasets", content: [heading, el("section.card", {}, await datasetTable({}, true, signal))] };
}

export async function jobsPage({ query, signal }) {
  const chosen = { kind: query.get("kind"), status: query.get("status") };
  const [kinds, table] = await Promise.all([get("v1/kinds", signal), jobTable(chosen, true, signal)]);
  function filter(name, values) {
    const change = (event) => (location.hash = withQuery("#/jobs", { ...chosen, [name]: event.target.value }));
    return select({ "aria-label": `Filter by ${name}`, change }, [["", `Any ${name}`], ...values], chosen[name]);
  }
  const filters = el("div.row", {},
    filter("kind", kinds.items.map((kind) => kind.name)),
    filter("status", ["queued", "running", "succeeded", "failed", "cancelled"]));
  return { title: "Jobs", content: [el("div.heading", {}, el("h1", {}, "Jobs"), filters), el("section.card", {}, table)] };
}
