// A format picker and a button that saves a matrix.

import { save, withQuery } from "../api.js";
import { actionButton, select } from "../dom.js";
import { fileStem } from "../text.js";

/** `target` returns the {path, query, name} to fetch. Returns {format, button, request}. */
export function downloadControls({ dataset, formats }, names, tag, label, errors, target) {
  const format = select({ "aria-label": "File format" }, names);
  function request() {
    const { path, query, name } = target();
    const extension = formats.find((candidate) => candidate.name === format.value).extensions[0];
    return { path: withQuery(path, { ...query, format: format.value }), filename: fileStem(dataset, name) + extension };
  }
  const button = actionButton(tag, label, errors, "Nothing was downloaded", () => save(request().path, request().filename));
  return { format, button, request };
}
