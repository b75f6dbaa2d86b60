// The drop target, with the upload options.

import { upload, withQuery } from "../api.js";
import { disclosure, el, errorSlot, field, select } from "../dom.js";
import { curlCommand } from "./curl.js";

function optionFields(formats) {
  const text = (name) => el("input", { type: "text", name });
  const readable = formats.filter((format) => format.read).map((format) => format.name);
  return [
    field("rows", select({ name: "rows" }, [["", "as the file says"], "samples", "channels"]), "What each row of a bare matrix is."),
    field("sample_rate", text("sample_rate"), "In hertz, if the file does not say."),
    field("variable", text("variable"), "Which array of a MAT or NPZ file, or which sheet of a workbook."),
    field("index_column", text("index_column"), "The column that labels the rows, or none to keep every numeric column."),
    field("join", select({ name: "join" }, [["", "no"], "channels"]), "Puts several recordings of one length and rate side by side."),
    field("format", select({ name: "format" }, [["", "from the content"], ...readable]), "Only needed when icad guesses wrong."),
  ];
}

// Quotes keep curl from reading a comma or a semicolon in a name as its own syntax.
const curlPart = (name) => `file=@"${name.replace(/["\\]/g, "\\$&")}"`;

export function uploader(formats, signal) {
  const input = el("input.unseen", { type: "file", multiple: true, change: () => send([...input.files]) });
  const target = el("label.drop", {},
    el("strong", {}, "Drop a recording or a matrix here"),
    el("span.hint", {}, "EDF, BDF, BrainVision, EEGLAB, NIfTI, WAV, CSV, Excel, MAT, NumPy and more. Drop a header and its data file together."),
    el("span.button.primary", {}, "Choose files"),
    input);
  const bar = el("progress", { "aria-label": "Upload" });
  const stage = el("span", { role: "status" });
  const cancel = el("button", { type: "button", click: () => sending.abort() }, "Cancel");
  const progress = el("div.stack", { hidden: true }, el("div.row.apart", {}, stage, cancel), bar);
  const again = el("div.row", { hidden: true }, el("button", { type: "button", click: () => send(files) }, "Send again with these options"));
  const options = el("form.fields", { input: describe, submit: (event) => event.preventDefault() }, optionFields(formats));
  const errors = errorSlot();
  const curl = curlCommand();
  let files = [];
  let sending;

  const path = () => withQuery("v1/datasets", { ...Object.fromEntries(new FormData(options)), name: files.length === 1 ? files[0].name : "" });

  function describe() {
    if (files.length > 1) curl.show(path(), ...files.flatMap((file) => ["-F", curlPart(file.name)]));
    else curl.show(path(), "--data-binary", `@${files[0]?.name ?? "recording.edf"}`);
  }

  function body() {
    if (files.length === 1) return files[0];
    const form = new FormData();
    for (const file of files) form.append("file", file);
    return form;
  }

  async function send(chosen) {
    if (chosen.length === 0) return;
    sending?.abort();
    const mine = (sending = new AbortController());
    files = chosen;
    input.value = ""; // So that choosing the same file again counts as a change.
    const names = files.map((file) => file.name).join(", ");
    const report = (share) => {
      bar.value = share;
      stage.textContent = `${share < 1 ? "Sending" : "Reading"} ${names}`;
    };
    describe();
    report(0);
    progress.hidden = false;
    await errors.attempt(`Could not read ${names}`, async () => {
      const dataset = await upload(path(), body(), report, AbortSignal.any([signal, mine.signal]));
      location.hash = `#/datasets/${dataset.id}`;
    });
    progress.hidden = sending === mine;
    again.hidden = false;
  }

  target.addEventListener("dragover", () => target.classList.add("over"));
  target.addEventListener("dragleave", () => target.classList.remove("over"));
  target.addEventListener("drop", (event) => {
    target.classList.remove("over");
    send([...event.dataTransfer.files]);
  });
  describe();
  return el("section.card", {}, target, progress, errors.element, disclosure("Upload options", false, options, again), curl.element);
}
