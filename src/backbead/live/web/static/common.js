// Helpers that all views share. Text only ever enters the page as text nodes.

export const words = {};

export function el(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = Object.assign(document.createElement(name), properties);
  if (classes.length) node.classList.add(...classes);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export function svg(tag, attributes = {}) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export async function ask(path, body, method = "POST") {
  const sent = body && {
    method,
    body: JSON.stringify(body),
    headers: { "content-type": "application/json" },
  };
  const answer = await fetch(path, sent).catch(() => {
    throw new Error("The monitor does not answer.");
  });
  if (answer.ok) return answer;
  const text = await answer.text();
  throw new Error(sentence(text.startsWith("{") ? JSON.parse(text).detail : text));
}

export const api = async (...request) => (await ask(...request)).json();
export const query = (values) =>
  new URLSearchParams(Object.entries(values).filter(([, value]) => value));

// Runs `work`, and shows its message or its error.
export async function telling(output, work) {
  try {
    output.replaceChildren(...[(await work()) ?? ""].flat());
    output.className = "";
  } catch (error) {
    output.replaceChildren(error.message);
    output.className = "wrong";
  }
}

export function form(onSubmit, ...children) {
  return el(
    "form.row",
    {
      onsubmit: (event) => {
        event.preventDefault();
        onSubmit();
      },
    },
    ...children,
  );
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
export const facts = (pairs) =>
  pairs
    .filter(([, value]) => value)
    .flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]);

export function table(heads, rows) {
  const body = el("tbody", {}, rows.map(tableRow));
  return el(
    "div.scroll",
    {},
    el(
      "table",
      {},
      el(
        "thead",
        {},
        el(
          "tr",
          {},
          heads.map((head) => el("th", {}, head)),
        ),
      ),
      body,
    ),
  );
}

export const tableRow = (cells) =>
  el(
    "tr",
    {},
    cells.map((cell) => el("td.text", {}, cell)),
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

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const number = (value, digits, unit = "") =>
  value == null ? "–" : `${value.toFixed(digits)} ${unit}`.trim();
export function oClock(position_mm, ring) {
  if (!ring) return "";
  const turned = (360 * position_mm) / (Math.PI * ring.diameter_mm);
  const minutes = Math.round(2 * (ring.start_deg + (ring.clockwise ? turned : -turned)) + 14400);
  return `, ${Math.floor(minutes / 60) % 12 || 12}:${String(minutes % 60).padStart(2, "0")} o'clock`;
}
export const when = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
export const stateName = (state) => words.states[state]?.name ?? state.replaceAll("_", " ");
export const isDefect = (state) => !["complete", "undecided", "ignore"].includes(state);
export const why = ({ reason, detail }) =>
  [words.reasons[reason], detail].filter(Boolean).join(": ");
export const simulatedMark = (weld) => weld.simulated && el("span.mark", {}, "SIMULATED");

export function resultBadge({ result, interrupted }, { muted = false } = {}) {
  const [sign, tone] = { ok: ["✓", "good"], not_ok: ["✕", "bad"], not_judged: ["–", "off"] }[
    result
  ] ?? ["?", "doubt"];
  const text = result
    ? `${sign} ${words.results[result]}${interrupted ? ", interrupted" : ""}`
    : "welding";
  return el(`span.result.tone-${muted || !result ? "off" : tone}`, {}, text);
}
