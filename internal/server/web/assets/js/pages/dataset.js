// A dataset: what was read, a preview, and the form that starts a job on it.

import { get, remove } from "../api.js";
import { actionButton, card, confirmDeletion, disclosure, el, errorSlot, facts, warnings } from "../dom.js";
import { channelStack } from "../parts/channels.js";
import { Canvas } from "../parts/figure.js";
import { jobForm } from "../parts/jobform.js";
import { jobTable } from "../parts/tables.js";
import { Timeline } from "../parts/timeline.js";
import { count, datasetName, duration, number, whole } from "../text.js";

function whatWasRead(dataset, isVolume) {
  const { format, samples, channels, sample_rate: rate, missing, channel_names: names, ignored_columns: ignored } = dataset;
  return facts([
    { label: "Format", value: format },
    { label: "Samples", value: whole(samples) },
    { label: "Channels", value: whole(channels) },
    isVolume && { label: "Voxel grid", value: dataset.volume_shape.join(" × ") },
    isVolume
      ? { label: "Repetition time", value: rate ? `${number(1 / rate)} s` : "not given" }
      : { label: "Sample rate", value: rate ? `${number(rate, 6)} Hz` : "not given" },
    rate && !isVolume && { label: "Duration", value: duration(samples / rate) },
    missing && { label: "Missing cells", value: whole(missing) },
    !isVolume && { label: "Channel names", value: names.slice(0, 8).join(", ") + (names.length > 8 ? ", …" : "") },
    ignored?.length && { label: "Ignored columns", value: ignored.join(", ") },
  ].filter(Boolean));
}

function firstValues(dataset, rows) {
  const columns = rows[0].map((_, i) => {
    const about = [dataset.channel_types?.[i], dataset.units?.[i]].filter(Boolean).join(", ");
    return el("th.number", { scope: "col" }, dataset.channel_names[i], about && el("div.hint", {}, about));
  });
  const body = rows.map((row, i) => el("tr", {},
    el("th", { scope: "row" }, dataset.row_names?.[i] ?? String(i)),
    row.map((value) => el("td.number", {}, value === null ? "missing" : number(value, 6)))));
  const table = el("table.values", {}, el("thead", {}, el("tr", {}, el("td"), columns)), el("tbody", {}, body));
  const hidden = dataset.channels - columns.length;
  return [
    el("div.scrolls", { tabindex: 0, role: "group", "aria-label": "The first values" }, table),
    hidden > 0 && el("p.hint", {}, `And ${count(hidden, "more channel")}.`),
  ];
}

export async function datasetPage({ id, signal }) {
  const base = `v1/datasets/${id}`;
  const [dataset, preview, kinds, datasets, finished, jobs] = await Promise.all([
    ...[base, `${base}/preview`, "v1/kinds", "v1/datasets", "v1/jobs?status=succeeded"].map((path) => get(path, signal)),
    jobTable({ dataset_id: id, limit: 6 }, true, signal),
  ]);
  const errors = errorSlot();
  const deletion = actionButton("button.danger", "Delete", errors, "The dataset was not deleted", async () => {
    if (!(await confirmDeletion(`Delete ${datasetName(dataset)}?`, "Every job that uses it is deleted too. This cannot be undone."))) return;
    await remove(`${base}?cascade=true`);
    location.hash = "#/datasets";
  });
  const traces = preview.stack && channelStack(base, preview.stack, new Timeline(preview.timeline), signal).element;
  const volume = preview.volume && card(preview.volume.title, new Canvas(`${base}/figures/volume`, preview.volume.height, signal).show({}).element);
  return {
    title: datasetName(dataset),
    content: [
      el("div.heading", {}, el("h1", {}, datasetName(dataset)), deletion),
      errors.element,
      warnings(dataset.warnings),
      el("section.card", {}, whatWasRead(dataset, preview.volume), disclosure("The first values", !traces && !volume, firstValues(dataset, preview.rows))),
      el("div.pair", {},
        el("div.stack", {}, traces, volume, card("Jobs on this dataset", jobs)),
        jobForm(dataset, kinds.items, datasets.items, finished.items)),
    ],
  };
}
