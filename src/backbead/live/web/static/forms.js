// What all forms share: one action at a time, its message or error, and drafts that outlast the page.
import { el } from "./common.js";

// The second click of a double click does nothing, except on buttons that are meant for repeating.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest?.("button:not(.again)")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  true,
);

// An error goes once its cause may have: the user has changed something, or the monitor is back.
export function clearErrors(within, kind = "wrong") {
  for (const output of within?.querySelectorAll(`output.${kind}`) ?? []) say(output, "");
}
addEventListener("input", (event) => clearErrors(event.target.closest("section")), true);

export function say(output, message) {
  const isError = message instanceof Error;
  output.replaceChildren(...[isError ? message.message : (message ?? "")].flat());
  output.className = isError ? `wrong${message.isPassing ? " passing" : ""}` : "";
}

// Gives a handler that runs `work`, and shows its message or its error. It never runs twice at once.
export function action(output, work) {
  let isRunning = false;
  return async (...given) => {
    if (isRunning) return;
    isRunning = true;
    try {
      say(output, await work(...given));
    } catch (error) {
      say(output, error);
    } finally {
      isRunning = false;
    }
  };
}

// Unsaved work, kept until it is saved or discarded. Each tab has its own, and a tab without any
// takes over the one that was written last in this browser.
export function draft(...name) {
  const key = `draft ${name.join(" ")}`;
  return {
    get() {
      const text = sessionStorage.getItem(key) ?? localStorage.getItem(key);
      if (text) sessionStorage.setItem(key, text);
      return JSON.parse(text);
    },
    set(value) {
      if (value) {
        for (const storage of [sessionStorage, localStorage])
          storage.setItem(key, JSON.stringify(value));
        return;
      }
      if (localStorage.getItem(key) === sessionStorage.getItem(key)) localStorage.removeItem(key);
      sessionStorage.removeItem(key);
    },
  };
}

export function form(onSubmit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    onSubmit();
  };
  return el("form.row", { onsubmit }, ...children);
}

export const field = (name, input) => el("label", {}, name, input);
export const button = (text, onclick) => el("button", { type: "button", onclick }, text);
export const choice = (options, value = "") =>
  el(
    "select",
    {},
    Object.entries(options).map(([key, text]) =>
      el("option", { value: key, selected: key === value }, text),
    ),
  );

export function signature() {
  const input = el("input", {
    maxLength: 100,
    required: true,
    value: localStorage.getItem("name") ?? "",
  });
  input.oninput = () => localStorage.setItem("name", input.value);
  return input;
}

export function dateInput(type, value = "") {
  const time = type === "date" ? "" : "T00:00";
  return el("input", { type, min: `1971-01-01${time}`, max: `2999-01-01${time}`, value });
}

// A date or time from such an input, in the browser's own zone, plus some days. Undefined if empty.
export function instant(input, days = 0) {
  if (!input.validity.valid) throw new Error("That date cannot be right. Check its year.");
  if (!input.value) return undefined;
  const time = new Date(input.type === "date" ? `${input.value}T00:00` : input.value);
  time.setDate(time.getDate() + days);
  return time.toISOString();
}
