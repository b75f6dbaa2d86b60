// The bearer token. It lasts as long as the tab, and travels only in the Authorization header.

import { ask, el, problem } from "./dom.js";

const key = "icad-token";
const signOut = document.getElementById("sign-out");
let asking;

export const token = () => sessionStorage.getItem(key);

export const authorization = () => (token() ? { Authorization: `Bearer ${token()}` } : {});

/**
 * Called when the server refused a request that carried `refused`. Resolves to whether there is
 * another token to try. Requests that fail together share one dialog.
 */
export async function renewToken(refused) {
  if (token() === refused) asking ??= askForToken(refused).finally(() => (asking = undefined));
  await asking;
  return token() !== null;
}

async function askForToken(refused) {
  sessionStorage.removeItem(key);
  const input = el("input", { type: "password", required: true, pattern: " *[!-~]+ *", autocomplete: "off", "aria-label": "Token" });
  const answer = await ask(
    "This server needs a token",
    el("p.hint", {}, "Use the token that you give to curl. It is kept until this tab closes."),
    input,
    refused !== null && problem("Not accepted", "The server does not know that token."),
    el("button.primary", { value: "use" }, "Sign in"),
  );
  if (answer === "use") sessionStorage.setItem(key, input.value.trim());
  signOut.hidden = !token();
}

signOut.hidden = !token();
signOut.addEventListener("click", () => {
  sessionStorage.removeItem(key);
  location.reload();
});
