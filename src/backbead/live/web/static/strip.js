// The seam as a strip. Every state has a pattern as well as a colour.
import { ticks } from "./chart.js";
import { el, stateName, words } from "./common.js";

const ANGLES = { "/": [135], "\\": [45], x: [45, 135], "|": [90], "-": [0], "+": [0, 90] };

// For kinds of defect that no model knows. Each gets its own, in the order in which they appear.
const SPARE_COLOURS = ["#8c6bb1", "#a6761d", "#b22222", "#17a2b8", "#6b7a00"];
const SPARE_HATCHES = ["\\", "-", "+", "|"];
const spare = new Map();

function styleOf(state) {
  if (Object.hasOwn(words.states, state)) return words.states[state];
  const n = Object.keys(words.states).length + spare.size;
  if (!spare.has(state))
    spare.set(state, {
      colour: SPARE_COLOURS[n % SPARE_COLOURS.length],
      hatch: SPARE_HATCHES[n % SPARE_HATCHES.length],
    });
  return spare.get(state);
}

function fill(state) {
  const { colour, hatch } = styleOf(state);
  const lines = (ANGLES[hatch] ?? []).map(
    (angle) => `repeating-linear-gradient(${angle}deg, #fffc 0 2px, #0000 2px 9px)`,
  );
  if (state === "undecided")
    return "radial-gradient(#0008 1.2px, #0000 1.6px) 0 0 / 7px 7px, #8b939c";
  return [...lines, colour].join(",");
}

// Pieces are {start, end, state} or {start, end, kind}.
export function paint(bar, pieces, length) {
  bar.replaceChildren(
    ...pieces
      .filter(({ start, end, kind }) => end > start || kind)
      .map(({ start, end, state, kind }) => {
        const piece = el("i", { className: kind ?? "", title: state ? stateName(state) : "" });
        piece.style.left = `${(100 * start) / length}%`;
        if (end > start) piece.style.width = `${(100 * (end - start)) / length}%`;
        if (state) piece.style.background = fill(state);
        return piece;
      }),
  );
}

export function paintRuler(ruler, length) {
  if (ruler.length === length) return;
  ruler.length = length;
  ruler.replaceChildren(
    ...ticks(0, length, 10).map((value) => {
      const mark = el("span", {}, String(value));
      mark.style.left = `${(100 * value) / length}%`;
      return mark;
    }),
  );
}

export const lane = (name, content) => el("div.lane", {}, el("span", {}, name), content);
export const unitOf = (spans) => (spans.some((span) => span.end_mm != null) ? "mm" : "s");
export const piecesOf = (spans, unit) =>
  spans.map((span) => ({
    start: span[`start_${unit}`] ?? 0,
    end: span[`end_${unit}`] ?? 0,
    state: span.state,
  }));

export const brokenPieces = (stretches, unit) =>
  piecesOf(
    stretches.map((one) => ({ ...one, state: "out_of_limits" })),
    unit,
  );

export function legend(states) {
  return el(
    "div.row.legend",
    {},
    [...new Set(["incomplete", "complete", "burn_through", ...states, "undecided"])].map(
      (state) => {
        const sample = el("i");
        sample.style.background = fill(state);
        return el("span", {}, sample, stateName(state));
      },
    ),
  );
}
