// Numbers, times and counts, written for people.

export const whole = (n) => n.toLocaleString("en");

export const count = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;

export function number(value, digits = 4) {
  const rounded = Number(value.toPrecision(digits));
  const tiny = rounded !== 0 && Math.abs(rounded) < 1e-3;
  return (tiny ? rounded.toExponential() : String(rounded)).replaceAll("-", "−");
}

export function duration(seconds) {
  if (seconds < 1) return `${number(seconds * 1000, 2)} ms`;
  if (seconds < 60) return `${number(seconds, 3)} s`;
  const [large, small, size] = seconds < 3600 ? ["min", "s", 1] : ["h", "min", 60];
  const units = Math.round(seconds / size);
  return `${Math.floor(units / 60)} ${large}${units % 60 ? ` ${units % 60} ${small}` : ""}`;
}

export function moment(timestamp) {
  const date = new Date(timestamp);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, today ? { timeStyle: "short" } : { dateStyle: "medium" });
}

export const datasetName = (dataset) => dataset.name || `Dataset ${dataset.id.slice(0, 8)}`;

/** The name to save a result under: the dataset's, less its extension, with a suffix. */
export const fileStem = (dataset, suffix) => `${datasetName(dataset).replace(/\.\w+(\.gz)?$/, "")}-${suffix}`;
