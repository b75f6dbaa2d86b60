// The lists of datasets and of jobs.

import { get, withQuery } from "../api.js";
import { actionButton, el, errorSlot } from "../dom.js";
import { datasetName, moment, whole } from "../text.js";

export const statusBadge = (job) => el(`span.badge.${job.status}`, {}, job.status);

export const hasEnded = (job) => job.status !== "queued" && job.status !== "running";

/** A table of a list route's items, with a button for the next page while there is one. */
async function listing({ path, query, paged, headings, row, empty }, signal) {
  const body = el("tbody");
  const errors = errorSlot();
  const more = actionButton("button", "Show more", errors, "Could not load more", load);
  const footer = el("div.row", {}, more);
  let cursor;
  async function load() {
    const page = await get(withQuery(path, { ...query, cursor }), signal);
    body.append(...page.items.map(row));
    cursor = page.next_cursor;
    footer.hidden = !paged || !cursor;
  }
  await load();
  if (!body.hasChildNodes()) return el("p.muted", {}, empty);
  const head = el("thead", {}, el("tr", {}, headings.map(([tag, text]) => el(tag, { scope: "col" }, text))));
  return el("div.stack", {}, el("table.listing", {}, head, body), errors.element, footer);
}

export function datasetTable(query, paged, signal) {
  const row = (dataset) => el("tr", {},
    el("td", {}, el("a", { href: `#/datasets/${dataset.id}` }, datasetName(dataset))),
    el("td.minor", {}, dataset.format),
    el("td.number", {}, `${whole(dataset.samples)} × ${whole(dataset.channels)}`),
    el("td.when", {}, moment(dataset.created_at)));
  const headings = [["th", "Name"], ["th.minor", "Format"], ["th.number", "Samples × channels"], ["th.when", "Added"]];
  return listing({ path: "v1/datasets", query, paged, headings, row, empty: "No datasets yet." }, signal);
}

export function jobTable(query, paged, signal) {
  const names = new Map();
  function nameCell(id) {
    if (!names.has(id)) names.set(id, get(`v1/datasets/${id}`, signal).then(datasetName, () => id));
    const link = el("a", { href: `#/datasets/${id}` });
    names.get(id).then((name) => link.append(name));
    return el("td", {}, link);
  }
  // Polling, because a browser has too few connections to keep an event stream open for every row.
  function statusCell(job, cell = el("td")) {
    cell.replaceChildren(statusBadge(job));
    const look = () => get(`v1/jobs/${job.id}`, signal).then((now) => statusCell(now, cell), () => {});
    if (!hasEnded(job)) setTimeout(look, 2000);
    return cell;
  }
  const row = (job) => el("tr", {},
    el("td", {}, el("a.kind", { href: `#/jobs/${job.id}` }, job.kind), job.params?.algorithm && el("span.muted.minor", {}, ` ${job.params.algorithm}`)),
    !query.dataset_id && nameCell(job.dataset_id),
    statusCell(job),
    el("td.when.minor", {}, moment(job.created_at)));
  const headings = [["th", "Job"], !query.dataset_id && ["th", "Dataset"], ["th", "Status"], ["th.when.minor", "Submitted"]].filter(Boolean);
  return listing({ path: "v1/jobs", query, paged, headings, row, empty: query.status || query.kind ? "No such jobs." : "No jobs yet." }, signal);
}
