// The curl command that does what a form does.

import { el } from "../dom.js";
import { token } from "../token.js";

/** Quotes a word for a POSIX shell. */
const quote = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** Returns {element, show(path, ...arguments)}. The token appears only as a variable's name. */
export function curlCommand() {
  const text = el("pre");
  const copy = el("button.quiet", { type: "button", "aria-label": "Copy the curl command", click }, "Copy");
  async function click() {
    await navigator.clipboard.writeText(text.textContent);
    copy.textContent = "Copied";
  }
  copy.hidden = !navigator.clipboard; // Browsers offer it only on HTTPS and localhost.
  return {
    element: el("div.command", {}, text, copy),
    show(path, ...words) {
      const access = token() ? ['-H "Authorization: Bearer $ICAD_TOKEN"'] : [];
      text.textContent = ["curl", quote(new URL(path, location).href), ...access, ...words.map(quote)].join(" ");
      copy.textContent = "Copy";
    },
  };
}
