// Elements are only ever built here, from nodes and strings, so a name can never become markup.

/**
 * Makes an element. `tag` may carry classes, as in "p.hint". Attributes that are false or
 * undefined are left out, and functions become listeners: {click: handler}.
 */
export function el(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(key, value);
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replaces an element's children. Lists are flattened, and whatever is falsy is skipped. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

let lastID = 0;
export const newID = () => `e${++lastID}`;

export const card = (title, ...children) => el("section.card", {}, el("h2", {}, title), children);

export const disclosure = (title, open, ...children) => el("details", { open }, el("summary", {}, title), children);

/** Lays out a list of {label, value}. */
export const facts = (list) =>
  el("dl.facts", {}, list.map(({ label, value }) => el("div", {}, el("dt", {}, label), el("dd", {}, value))));

export const warnings = (list) =>
  list?.length > 0 && el("div.notice", {}, list.map(({ message }) => el("p", {}, el("strong", {}, "Warning: "), message)));

export const problem = (lead, message) => el("p.notice.error", { role: "alert" }, el("strong", {}, `${lead}: `), message);

/** Makes a select from values, or from [value, label] pairs. */
export function select(attributes, options, chosen) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return el("select", attributes, pairs.map(([value, label]) => el("option", { value, selected: value === chosen }, label)));
}

/** Labels a control and ties its explanation to it. */
export function field(name, control, explanation) {
  control.id = newID();
  control.setAttribute("aria-describedby", `${control.id}-hint`);
  return el("div.field", {}, el("label", { for: control.id }, name), control, el("p.hint", { id: `${control.id}-hint` }, explanation));
}

/** A place for errors, to stand beside the control that can cause them. */
export function errorSlot() {
  const element = el("div.errors");
  return {
    element,
    /** Runs an action, and shows its failure after the given lead. */
    async attempt(lead, action) {
      fill(element);
      try {
        await action();
      } catch (error) {
        if (error.name === "AbortError") return;
        fill(element, problem(lead, error.message)).scrollIntoView({ block: "nearest" });
      }
    },
  };
}

/** A button that ignores clicks while its action runs, and shows the action's failure in a slot. */
export function actionButton(tag, label, errors, lead, action) {
  const button = el(tag, { type: "button", click }, label);
  async function click() {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true"; // Unlike disabled, this keeps the keyboard's focus.
    await errors.attempt(lead, action);
    button.ariaDisabled = null;
  }
  return button;
}

/** Shows a form in a modal dialog, and resolves to the value of the button that closed it. */
export function ask(title, ...children) {
  const dialog = el("dialog", { "aria-label": title }, el("form", { method: "dialog" }, el("h2", {}, title), children));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue);
    });
  });
}

export async function confirmDeletion(title, consequence) {
  const buttons = el("div.row", {}, el("button", { value: "" }, "Keep"), el("button.danger", { value: "delete" }, "Delete"));
  return (await ask(title, el("p", {}, consequence), buttons)) === "delete";
}
