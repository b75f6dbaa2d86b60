// A job: its progress while it runs, and then its results.

import { events, get, post, remove, save, withQuery } from "../api.js";
import { actionButton, card, confirmDeletion, el, errorSlot, facts, fill, problem, select, warnings } from "../dom.js";
import { componentBrowser } from "../parts/browser.js";
import { curlCommand } from "../parts/curl.js";
import { downloadControls } from "../parts/download.js";
import { figure } from "../parts/figure.js";
import { hasEnded, statusBadge } from "../parts/tables.js";
import { datasetName, duration, fileStem, whole } from "../text.js";

function progressCard({ base, job, signal, redraw }) {
  const stage = el("span", { role: "status" });
  const percent = el("span.span");
  const bar = el("progress", { "aria-label": "Progress" });
  const errors = errorSlot();
  function show({ status, progress }) {
    const name = status === "queued" ? "Waiting for a worker" : progress?.stage || "Starting";
    if (stage.textContent !== name) stage.textContent = name;
    bar.value = progress?.fraction ?? 0;
    percent.textContent = `${Math.floor(100 * bar.value)}%`;
  }
  // The stream ends with the job, and also when a proxy or a restart cuts it; the job itself says which.
  async function follow() {
    while (!signal.aborted) {
      try {
        for await (const event of events(`${base}/events`, signal)) show(event);
        if (hasEnded(await get(base, signal))) return redraw();
        fill(errors.element);
      } catch (error) {
        fill(errors.element, problem("Lost touch with the job, and trying again", error.message));
      }
      await new Promise((resolve) => setTimeout(resolve, 2000));
    }
  }
  show(job);
  follow();
  const cancel = actionButton("button", "Cancel", errors, "The job was not cancelled", () => post(`${base}/cancel`));
  return el("section.card", {}, el("div.row.apart", {}, el("div.row", {}, stage, percent), cancel), bar, errors.element);
}

function downloadsCard(page) {
  const { base, job, view } = page;
  const matrices = (job.matrices ?? []).filter(({ name }) => name !== "cleaned" || !view.browser?.cleans);
  if (matrices.length === 0) return null;
  const label = ({ name, order, rank, shape }) =>
    `${name}${order ? `, order ${order}` : ""}${rank ? `, rank ${rank}` : ""} (${shape.map(whole).join(" × ")})`;
  const which = select({ "aria-label": "Matrix" }, matrices.map((matrix, i) => [i, label(matrix)]));
  const errors = errorSlot();
  const curl = curlCommand();
  const plainFirst = view.formats.toSorted((a, b) => (b === "csv") - (a === "csv"));
  const modelFormats = page.formats.filter((format) => format.model).map((format) => format.name);
  const matrix = downloadControls(page, plainFirst, "button", "Download", errors, () => {
    const { name, order, rank } = matrices[which.value];
    return { path: `${base}/matrices/${name}`, query: { order, rank }, name: [name, order, rank].filter(Boolean).join("-") };
  });
  const model = downloadControls(page, modelFormats, "button", "Download the model", errors, () => ({ path: `${base}/model`, name: "model" }));
  const describe = () => curl.show(matrix.request().path, "-o", matrix.request().filename);
  describe();
  return card("Downloads",
    el("div.row", { change: describe }, which, matrix.format, matrix.button), curl.element,
    view.model && el("div.row", {}, model.format, model.button), errors.element);
}

function parametersCard({ params }) {
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const list = Object.entries(params ?? {}).map(([label, value]) => ({ label, value: text(value).replace(/(?<=^.{200}).+/s, "…") }));
  return card("Parameters", facts(list));
}

function results(page) {
  const { base, view, signal } = page;
  const figures = view.figures.map((spec) => {
    const { canvas, element } = figure(base, spec, signal);
    canvas.show({});
    return element;
  });
  const overview = figures.length > 0 && el("section.card", { "aria-label": "The fit" }, el("div.figures", {}, figures));
  const browser = view.browser && componentBrowser(page);
  const methods = card("Methods", el("p.prose", {}, view.methods.text), el("ul.references", {}, view.methods.references.map((reference) => el("li", {}, reference))));
  return [
    view.figures_first ? [overview, browser] : [browser, overview],
    el("div.pair", {}, el("div.stack", {}, downloadsCard(page), parametersCard(page.job)), methods),
  ];
}

function heading({ base, job, dataset, view }) {
  const errors = errorSlot();
  const report = actionButton("button", "Save report", errors, "The report was not saved", () => save(`${base}/report`, fileStem(dataset, "report.html")));
  const deletion = actionButton("button.danger", "Delete", errors, "The job was not deleted", async () => {
    if (!(await confirmDeletion("Delete this job?", "Its results are deleted for good. The dataset stays."))) return;
    await remove(base);
    location.hash = `#/datasets/${dataset.id}`;
  });
  const others = (job.dataset_ids?.length ?? 1) - 1;
  const title = el("h1", {}, `${view?.title ?? job.kind} of `, el("a", { href: `#/datasets/${dataset.id}` }, datasetName(dataset)), others > 0 && ` and ${others} more`);
  const took = view && { label: "Time taken", value: duration((new Date(job.finished_at) - new Date(job.started_at)) / 1000) };
  return [
    el("div.heading", {}, el("div.row", {}, title, hasEnded(job) && !view && statusBadge(job)), hasEnded(job) && el("div.row", {}, view && report, deletion)),
    errors.element,
    view && facts([...view.summary, took]),
    warnings(job.warnings),
  ];
}

export async function jobPage(context) {
  const { id, query, signal } = context;
  const base = `v1/jobs/${id}`;
  const job = await get(base, signal);
  const [dataset, formats, view] = await Promise.all([
    get(`v1/datasets/${job.dataset_id}`, signal),
    get("v1/formats", signal),
    job.status === "succeeded" ? get(withQuery(`${base}/figures`, { order: query.get("order") }), signal) : undefined,
  ]);
  const page = { ...context, base, job, dataset, view, formats: formats.items };
  const body = view ? results(page) : [
    !hasEnded(job) && progressCard(page),
    job.status === "failed" && problem("The job failed", job.error.message),
    parametersCard(job),
  ];
  return { title: `${job.kind} of ${datasetName(dataset)}`, content: [heading(page), body] };
}
