// One field of the job form, made from a parameter's definition.

import { el, field, newID, select } from "../dom.js";

const examples = { integers: "such as 2, 4, 8", channels: "names or positions, with commas", ranges: "such as [[0, 500]]", matrix: "such as [[1, 0], [0, 1]]" };

const asNumber = (word) => (word !== "" && Number.isFinite(Number(word)) ? Number(word) : word);

/** Turns what was typed into JSON. Whatever fits no type is sent as it is, and the server says what is wrong. */
function parse(text, { types }, channelNames) {
  if (text.startsWith("[")) {
    try {
      return JSON.parse(text);
    } catch {
      return text;
    }
  }
  if (types.includes("boolean") && ["true", "false"].includes(text)) return text === "true";
  const words = text.split(",").map((word) => word.trim()).filter(Boolean);
  if (types.includes("channels")) return words.map((word) => (channelNames.includes(word) ? word : asNumber(word)));
  if (types.includes("integers")) return words.map(asNumber);
  return types.includes("integer") || types.includes("number") ? asNumber(text) : text;
}

function control(definition, choices) {
  const { name, types, required } = definition;
  const fallback = definition.default === undefined ? undefined : String(definition.default);
  const listed = types.length === 1 && { choice: definition.choices, boolean: ["true", "false"], ...choices }[types[0]];
  if (listed) return select({ name, required }, fallback ? listed : [["", required ? "choose…" : "default"], ...listed], fallback);
  const placeholder = fallback ?? types.map((type) => examples[type]).find(Boolean);
  return el("input", { type: "text", name, required, placeholder, autocomplete: "off", autocapitalize: "off", spellcheck: "false" });
}

/**
 * `choices` lists the [id, label] pairs on offer for the types dataset_id and job_id.
 * Returns {definition, element, input, value}; value() is undefined while the default stands.
 */
export function parameterField(definition, choices, channelNames) {
  const input = control(definition, choices);
  const element = field(definition.name, input, definition.description);
  if (input instanceof HTMLInputElement && definition.choices) {
    input.setAttribute("list", newID());
    element.append(el("datalist", { id: input.getAttribute("list") }, definition.choices.map((value) => el("option", { value }))));
  }
  function value() {
    const text = input.value.trim();
    return text === "" || text === String(definition.default) ? undefined : parse(text, definition, channelNames);
  }
  return { definition, element, input, value };
}
