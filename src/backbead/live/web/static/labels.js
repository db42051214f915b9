// Marking a weld's true spans. The editor never starts from the model's verdicts.
import {
  api,
  button,
  choice,
  el,
  field,
  form,
  number,
  signature,
  stateName,
  table,
  telling,
  when,
  words,
} from "./common.js";
import { paint } from "./strip.js";

// A new span takes its stretch from those that were there.
function withSpan(spans, added) {
  const kept = spans.flatMap((span) => [
    { ...span, end: Math.min(span.end, added.start) },
    { ...span, start: Math.max(span.start, added.end) },
  ]);
  return [...kept.filter((span) => span.end > span.start), added].sort((a, b) => a.start - b.start);
}

export function labelEditor(weld, unit, length, fromSeconds, cursor) {
  const inForce = weld.labels.at(-1);
  const digits = unit === "mm" ? 1 : 2;
  const rounded = (value) => Number(value.toFixed(digits));
  const convert =
    inForce?.unit === unit ? (value) => value : (value) => rounded(fromSeconds(value));
  let spans = (inForce?.spans ?? [])
    .map(({ start, end, state }) => ({ start: convert(start), end: convert(end), state }))
    .filter((span) => span.end > span.start);
  let saved = JSON.stringify(spans);

  const [from, to] = [0, rounded(length)].map((value) =>
    el("input", { type: "number", min: 0, step: "any", required: true, value, oninput: show }),
  );
  const states = Object.entries(words.states)
    .filter(([state]) => !["undecided", "ignore"].includes(state))
    .map(([state, { name }]) => [state, name]);
  const state = Object.assign(
    choice({ "": "choose", ...Object.fromEntries(states), "*": "another defect" }),
    { required: true },
  );
  const other = el("input", { size: 14, maxLength: 60 });
  const otherField = Object.assign(field("Its name", other), { hidden: true });
  state.onchange = () => {
    other.required = state.value === "*";
    otherField.hidden = !other.required;
  };
  const name = signature();
  const note = el("input", { maxLength: 1000, placeholder: "such as: macro section" });
  const tolerance = el("input", {
    type: "number",
    min: 0,
    max: 100,
    step: "any",
    value: inForce?.tolerance_mm ?? 0,
  });
  const bar = el("div.bar.markable", { title: "Drag to choose a stretch" });
  const list = el("div");
  const past = el("p.faint.text");
  const said = el("output");
  let hasChosen = false;

  function show() {
    paint(
      bar,
      [
        ...spans,
        ...(hasChosen
          ? [{ start: from.valueAsNumber, end: to.valueAsNumber, kind: "chosen" }]
          : []),
      ],
      length,
    );
  }

  function change(to_) {
    spans = to_;
    hasChosen = false;
    const remove = (span) =>
      button("Remove", () => {
        change(spans.filter((one) => one !== span));
        from.focus();
      });
    list.replaceChildren(
      spans.length
        ? table(
            ["True state", `From, ${unit}`, `To, ${unit}`, ""],
            spans.map((span) => [
              stateName(span.state),
              number(span.start, digits),
              number(span.end, digits),
              remove(span),
            ]),
          )
        : "",
    );
    const last = weld.labels.at(-1);
    past.textContent = last
      ? `Last saved by ${last.name}, ${when(last.time)}. Earlier versions stay on record.`
      : "";
    telling(said, () => (JSON.stringify(spans) === saved ? "" : "Not saved yet."));
    show();
  }

  const at = (event) =>
    rounded(
      Math.min(
        Math.max((event.clientX - bar.getBoundingClientRect().left) / bar.clientWidth, 0),
        1,
      ) * length,
    );
  bar.onpointerdown = (down) => {
    const anchor = at(down);
    bar.setPointerCapture(down.pointerId);
    bar.onpointermove = (move) => {
      [from.value, to.value, hasChosen] = [
        Math.min(anchor, at(move)),
        Math.max(anchor, at(move)),
        true,
      ];
      show();
    };
    bar.onlostpointercapture = () => {
      bar.onpointermove = null;
    };
  };

  function add() {
    const span = {
      start: from.valueAsNumber,
      end: to.valueAsNumber,
      state: state.value === "*" ? other.value : state.value,
    };
    if (span.end > span.start) change(withSpan(spans, span));
    else
      telling(said, () => {
        throw new Error("A span must end after it starts.");
      });
  }

  async function save() {
    if (!spans.length && !weld.labels.length) throw new Error("Mark a span first.");
    const entry = {
      name: name.value,
      unit,
      spans,
      note: note.value,
      tolerance_mm: tolerance.valueAsNumber || 0,
    };
    weld.labels = (await api(`/api/welds/${weld.id}/labels`, entry)).labels;
    saved = JSON.stringify(weld.labels.at(-1).spans);
    change(weld.labels.at(-1).spans);
    return "Saved.";
  }

  const atCursor = (text, input) =>
    button(text, () => {
      [input.value, hasChosen] = [rounded(cursor()), true];
      show();
    });
  change(spans);
  const node = el(
    "section.panel",
    { id: "labels" },
    el("h2", {}, "What inspection found"),
    el(
      "p.faint",
      {},
      "Drag along the Truth strip, or type the ends. What you leave unmarked stays unlabelled.",
    ),
    form(
      add,
      field(`From, ${unit}`, from),
      field(`To, ${unit}`, to),
      field("True state", state),
      otherField,
      el("button", {}, "Mark"),
      atCursor("From the cursor", from),
      atCursor("To the cursor", to),
    ),
    list,
    past,
    form(
      () => telling(said, save),
      field("Your name", name),
      field("Note", note),
      unit === "mm" && field("Edges good to, mm", tolerance),
      el("button.main", {}, "Save labels"),
    ),
    said,
  );
  return { bar, node };
}
