// The form that starts a job of any kind.

import { post } from "../api.js";
import { disclosure, el, errorSlot, fill } from "../dom.js";
import { datasetName, moment } from "../text.js";
import { curlCommand } from "./curl.js";
import { parameterField } from "./parameter.js";

/** Shows only the fields whose conditions hold, and returns what the user has set in them. */
function collect(fields) {
  const inForce = {};
  const params = {};
  for (const { definition, element, value } of fields) {
    const { name, when } = definition;
    element.hidden = name in inForce || (when !== undefined && !when.in.includes(inForce[when.name]));
    if (element.hidden) continue;
    params[name] = value();
    inForce[name] = params[name] ?? definition.default;
  }
  return params;
}

/** `datasets` and `jobs` are the recent ones, which parameters and groups may refer to. */
export function jobForm(dataset, kinds, datasets, jobs) {
  const others = datasets.filter((other) => other.id !== dataset.id);
  const nameOf = (id) => datasetName(datasets.find((candidate) => candidate.id === id) ?? { id });
  const choices = {
    dataset_id: others.map((other) => [other.id, datasetName(other)]),
    job_id: jobs.map((job) => [job.id, `${job.kind} of ${nameOf(job.dataset_id)}, ${moment(job.created_at)}`]),
  };
  const members = others.map((other) => el("input", { type: "checkbox", value: other.id }));
  const group = disclosure("Fit together with other datasets", false,
    el("div.fields", {}, members.map((box, i) => el("label.check", {}, box, datasetName(others[i])))));
  const summary = el("p.muted");
  const sections = el("div.stack");
  const submit = el("button.primary", { type: "submit" });
  const errors = errorSlot();
  const curl = curlCommand();
  let kind;
  let fields;

  function choose(chosen) {
    kind = chosen;
    fields = kind.params.map((definition) => parameterField(definition, choices, dataset.channel_names));
    // A kind lists what matters most first. The rest is folded away, so the button stays in sight.
    const groups = Map.groupBy(fields, ({ definition }, i) => (i < 2 || definition.required ? "" : definition.group || "Other"));
    fill(sections, [...groups].map(([title, list]) => {
      const grid = el("div.fields", {}, list.map(({ element }) => element));
      return title ? disclosure(title, false, grid) : grid;
    }));
    fill(errors.element);
    summary.textContent = kind.summary;
    submit.textContent = `Run ${kind.name}`;
    group.hidden = !kind.groups || others.length === 0;
    describe();
  }

  function body() {
    const ids = kind.groups ? members.filter((box) => box.checked).map((box) => box.value) : [];
    const data = ids.length ? { dataset_ids: [dataset.id, ...ids] } : { dataset_id: dataset.id };
    return { kind: kind.name, ...data, params: collect(fields) };
  }

  function describe() {
    curl.show("v1/jobs", "-H", "Content-Type: application/json", "-d", JSON.stringify(body()));
  }

  function markFault(name) {
    for (const { definition, element, input } of fields) {
      const atFault = !element.hidden && definition.name === name;
      input.ariaInvalid = atFault ? "true" : null;
      if (!atFault) continue;
      element.closest("details")?.setAttribute("open", "");
      input.focus({ preventScroll: true });
    }
  }

  async function start(event) {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    submit.ariaDisabled = "true";
    await errors.attempt("The job was not started", async () => {
      const job = await post("v1/jobs", body()).catch((error) => {
        markFault(error.field);
        throw error;
      });
      location.hash = `#/jobs/${job.id}`;
    });
    submit.ariaDisabled = null;
  }

  choose(kinds.find(({ name }) => name === "ica") ?? kinds[0]);
  const picker = el("fieldset.kinds", { "aria-label": "Kind of job" }, kinds.map((candidate) =>
    el("label", {}, el("input.unseen", { type: "radio", name: "kind", value: candidate.name, checked: candidate === kind, change: () => choose(candidate) }), candidate.name)));
  // A required field that a condition hides must not block the form, so the server does all the checking.
  return el("form.card", { novalidate: true, input: describe, submit: start },
    el("h2", {}, "Start a job"), picker, summary, sections, group, errors.element, el("div.row", {}, submit), curl.element);
}
