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
    throw Object.assign(new Error("The monitor does not answer."), { isPassing: true });
  });
  if (answer.ok) return answer;
  const text = await answer.text();
  const detail = text.startsWith("{") ? JSON.parse(text).detail : text;
  const isPassing = answer.status >= 500 && answer.status !== 507;
  const message = isPassing ? "The monitor could not do that. Try again." : sentence(detail);
  throw Object.assign(new Error(message), { status: answer.status, isPassing });
}

export const api = async (...request) => (await ask(...request)).json();
export const query = (values) =>
  new URLSearchParams(Object.entries(values).filter(([, value]) => value));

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
    cells.map((cell) => el("td", {}, cell)),
  );

export const sentence = (text) =>
  (text.charAt(0).toUpperCase() + text.slice(1)).replaceAll("`", "'");
export const counted = (count, noun) =>
  `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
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

export const RESULT_LOOKS = {
  ok: ["✓", "good"],
  not_ok: ["✕", "bad"],
  not_judged: ["–", "off"],
  undecided: ["?", "doubt"],
};

export function resultBadge({ result, interrupted }, { muted = false } = {}) {
  const [sign, tone] = RESULT_LOOKS[result] ?? RESULT_LOOKS.undecided;
  const text = result
    ? `${sign} ${words.results[result]}${interrupted ? ", interrupted" : ""}`
    : "welding";
  return el(`span.result.tone-${muted || !result ? "off" : tone}`, {}, text);
}

// Gives a function that tells whether its argument differs from that of its last call.
export function changeDetector() {
  let last;
  return (value) => {
    const before = last;
    last = JSON.stringify(value);
    return last !== before;
  };
}
