// Marking a weld's true spans. The editor never starts from the model's verdicts.
import { api, el, number, stateName, table, when, words } from "./common.js";
import { action, button, choice, draft, field, form, say, signature } from "./forms.js";
import { paint } from "./strip.js";

// A new span takes its stretch from those that were there.
function withSpan(spans, added) {
  const kept = spans.flatMap((span) => [
    { ...span, end: Math.min(span.end, added.start) },
    { ...span, start: Math.max(span.start, added.end) },
  ]);
  return [...kept.filter((span) => span.end > span.start), added].sort((a, b) => a.start - b.start);
}

// `onChange` gets the spans on show.
export function labelEditor(weld, unit, length, { fromSeconds, cursor, onChange }) {
  const digits = unit === "mm" ? 1 : 2;
  const rounded = (value) => Number(value.toFixed(digits));
  function savedSpans() {
    const last = weld.labels.at(-1);
    const convert = last?.unit === unit ? (value) => value : (value) => rounded(fromSeconds(value));
    return (last?.spans ?? [])
      .map(({ start, end, state }) => ({ start: convert(start), end: convert(end), state }))
      .filter((span) => span.end > span.start);
  }
  const savedTime = () => weld.labels.at(-1)?.time ?? "";
  const kept = draft("labels", weld.id, weld.started);
  let spans = savedSpans();
  let replaces = savedTime();

  const [from, to] = [0, rounded(length)].map((value) =>
    el("input", { type: "number", min: 0, step: "any", required: true, value, oninput: choose }),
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
  const name = signature();
  const note = el("input", { maxLength: 1000, placeholder: "such as: macro section" });
  const tolerance = el("input", {
    type: "number",
    min: 0,
    max: 100,
    step: "any",
    value: weld.labels.at(-1)?.tolerance_mm ?? 0,
  });
  const bar = el("div.bar.markable", { title: "Drag to choose a stretch" });
  const list = el("div");
  const past = el("p.faint.text");
  const said = el("output");
  const discard = button("Discard", () => {
    replaces = savedTime();
    note.value = "";
    change(savedSpans());
  });
  const inputs = [from, to, state, other, note, tolerance];
  let hasChosen = false;

  function choose() {
    hasChosen = true;
    show();
  }

  function show() {
    const stretch = { start: from.valueAsNumber, end: to.valueAsNumber, kind: "chosen" };
    paint(bar, [...spans, ...(hasChosen ? [stretch] : [])], length);
    other.required = state.value === "*";
    otherField.hidden = !other.required;
    const isUnsaved =
      hasChosen ||
      state.value ||
      note.value ||
      JSON.stringify(spans) !== JSON.stringify(savedSpans());
    kept.set(isUnsaved && { spans, replaces, hasChosen, values: inputs.map((one) => one.value) });
    discard.hidden = !isUnsaved;
    say(
      said,
      isUnsaved ? "Not saved yet. This browser keeps it until you save or discard it." : "",
    );
  }
  for (const input of inputs.slice(2)) input.oninput = show;

  function change(changed) {
    [spans, hasChosen, state.value] = [changed, false, ""];
    onChange(spans);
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
      ? `${last.spans.length ? "Last saved" : "Withdrawn"} by ${last.name}, ${when(last.time)}. Earlier versions stay on record.`
      : "";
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
      [from.value, to.value] = [Math.min(anchor, at(move)), Math.max(anchor, at(move))];
      choose();
    };
    bar.onlostpointercapture = () => {
      bar.onpointermove = null;
    };
  };

  function mark() {
    const span = {
      start: from.valueAsNumber,
      end: to.valueAsNumber,
      state: state.value === "*" ? other.value.trim() : state.value,
    };
    if (!span.state) throw new Error("Give the true state of the stretch that you have chosen.");
    if (!(span.end > span.start)) throw new Error("A span must end after it starts.");
    change(withSpan(spans, span));
    return said.textContent;
  }

  async function save() {
    if (hasChosen || state.value) mark();
    if (!spans.length && !savedSpans().length) throw new Error("Mark a span first.");
    const entry = {
      name: name.value,
      unit,
      spans,
      note: note.value,
      replaces,
      tolerance_mm: tolerance.valueAsNumber || 0,
    };
    const { labels } = await api(`/api/welds/${weld.id}/labels`, entry).catch(showTheirs);
    weld.labels = labels;
    replaces = savedTime();
    // What was marked while the answer was on its way is still unsaved.
    if (spans !== entry.spans || hasChosen || state.value) return show() ?? said.textContent;
    note.value = "";
    change(savedSpans());
    return spans.length ? "Saved." : "The labels are withdrawn.";
  }

  async function showTheirs(error) {
    if (error.status !== 409) throw error;
    weld.labels = (await api(`/api/welds/${weld.id}`)).labels;
    replaces = savedTime();
    change(spans);
    const theirs = savedSpans().map(
      (one) => `${stateName(one.state)} from ${one.start} to ${one.end} ${unit}`,
    );
    throw new Error(
      `Not saved. ${error.message} Theirs: ${theirs.join("; ") || "none"}. Save again to replace them, or Discard to take them.`,
    );
  }

  const atCursor = (text, input) =>
    button(text, () => {
      input.value = rounded(cursor());
      choose();
    });
  const unsaved = kept.get();
  replaces = unsaved?.replaces ?? replaces;
  change(unsaved?.spans ?? spans);
  if (unsaved) {
    for (const [n, input] of inputs.entries()) input.value = unsaved.values[n];
    hasChosen = unsaved.hasChosen;
    show();
  }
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
      action(said, mark),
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
      action(said, save),
      field("Your name", name),
      field("Note", note),
      unit === "mm" && field("Edges good to, mm", tolerance),
      el("button.main", {}, "Save labels"),
      discard,
    ),
    said,
  );
  return { bar, node };
}
