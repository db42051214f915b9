// One stored weld: its strip, frames and waveforms under one cursor.
import { Chart, extent } from "./chart.js";
import {
  api,
  el,
  facts,
  isDefect,
  number,
  query,
  resultBadge,
  simulatedMark,
  stateName,
  table,
  when,
  why,
} from "./common.js";
import { listen } from "./feed.js";
import { action, button, field, form, signature } from "./forms.js";
import { labelEditor } from "./labels.js";
import { frameViewer } from "./outline.js";
import { limitsLane, provenance } from "./part.js";
import { lane, legend, paint, paintRuler, piecesOf, unitOf } from "./strip.js";

const CLOSE_UP_S = 0.06;

// Along the spans, from seconds to millimetres or back.
function converter(spans, from, to) {
  const moving = spans.filter((span) => span[`end_${from}`] > span[`start_${from}`]);
  return (value) => {
    const span = moving.find((one) => value <= one[`end_${from}`]) ?? moving.at(-1);
    if (!span || from === to) return value;
    const share = Math.min(
      Math.max((value - span[`start_${from}`]) / (span[`end_${from}`] - span[`start_${from}`]), 0),
      1,
    );
    return span[`start_${to}`] + share * (span[`end_${to}`] - span[`start_${to}`]);
  };
}

// While one request runs, only the last wish is kept.
function latestOnly(work) {
  let wished = null;
  let running = false;
  return async (value) => {
    wished = [value];
    if (running) return;
    running = true;
    while (wished) {
      const [latest] = wished;
      wished = null;
      await work(latest).catch(() => {});
    }
    running = false;
  };
}

function waveforms(weld, whole, seek) {
  const names = { current_a: "Current, A", voltage_v: "Voltage, V" };
  const charts = Object.entries(names).map(([key, title]) => [
    key,
    new Chart(title),
    new Chart(`${title}, close up`),
  ]);
  const times = (wave) => wave.current_a.mean.map((_, n) => wave.start_s + n * wave.step_s);
  for (const [, chart] of charts) chart.canvas.onclick = (event) => seek(chart.valueAt(event));
  const closeUp = latestOnly(async (time_s) => {
    const wave = await api(
      `/api/welds/${weld.id}/waveform?start_s=${time_s}&end_s=${time_s + CLOSE_UP_S}`,
    );
    const ms = times(wave).map((at) => 1000 * (at - wave.start_s));
    for (const [key, , chart] of charts) {
      chart.draw({ x: [0, 1000 * CLOSE_UP_S], y: extent(wave[key].mean, 5), unit: "ms" }, () =>
        chart.line(ms, wave[key].mean),
      );
    }
  });
  const node = el(
    "section.panel",
    { id: "waves" },
    charts.map(([, chart]) => chart.node),
    el(
      "div.two",
      {},
      charts.map(([, , chart]) => chart.node),
    ),
  );
  return [
    node,
    (time_s) => {
      for (const [key, chart] of charts) {
        const { low, mean, high } = whole[key];
        chart.draw({ x: [0, whole.duration_s], y: extent([...low, ...high], 5), unit: "s" }, () => {
          chart.band(times(whole), low, high);
          chart.line(times(whole), mean);
          chart.marker(time_s);
        });
      }
      closeUp(time_s);
    },
  ];
}

function referencePanel(weld) {
  const said = el("output");
  const name = signature();
  async function adopt() {
    const { finding } = await api(`/api/welds/${weld.id}/reference`, { name: name.value });
    return `${finding} The model allows for that from the next weld on.`;
  }
  return el(
    "section.panel",
    { id: "reference" },
    el("h2", {}, "Reference"),
    form(
      action(said, adopt),
      field("Checked by", name),
      el("button", {}, "This weld was checked and is good: use it as the reference"),
    ),
    said,
  );
}

export async function weldView({ id }, signal, reload) {
  const weld = await api(`/api/welds/${encodeURIComponent(id)}`);
  const unit = unitOf(weld.spans);
  const [toUnit, toTime] = [converter(weld.spans, "s", unit), converter(weld.spans, unit, "s")];
  const pieces = piecesOf(weld.spans, unit);
  const duration_s = weld.duration_s || 1;
  const length = Math.max(...pieces.map((piece) => piece.end), unit === "s" ? duration_s : 1);
  const [whole, viewer] = await Promise.all([
    api(`/api/welds/${weld.id}/waveform?columns=600`).catch((error) =>
      error.isPassing ? Promise.reject(error) : null,
    ),
    weld.result && frameViewer(weld, (time_s) => seek(time_s)),
  ]);
  const [waves, showWaves] = whole ? waveforms(weld, whole, (time_s) => seek(time_s)) : [];
  const showFrame = viewer && latestOnly(viewer.show);

  const bar = el("div.bar");
  const ruler = el("div.ruler");
  const here = el("span");
  const slider = el("input", {
    type: "range",
    min: 0,
    max: duration_s,
    step: 0.01,
    ariaLabel: "Time in the weld",
    oninput: () => seek(slider.valueAsNumber),
  });
  function seek(wanted_s) {
    const time_s = Math.min(Math.max(wanted_s, 0), duration_s);
    const span = weld.spans.findLast((one) => one.start_s <= time_s);
    slider.value = time_s;
    const state = span && `: ${stateName(span.state)}${span.reason ? ` (${why(span)})` : ""}`;
    here.textContent =
      slider.ariaValueText = `${number(time_s, 2, "s")}${unit === "mm" ? `, ${number(toUnit(time_s), 1, "mm")}` : ""}${state ?? ""}`;
    paint(bar, [...pieces, { start: toUnit(time_s), kind: "cursor" }], length);
    showWaves?.(time_s);
    showFrame?.(time_s);
  }
  bar.onclick = (event) =>
    seek(toTime(((event.clientX - bar.getBoundingClientRect().left) / bar.clientWidth) * length));
  paintRuler(ruler, length);

  const defects = weld.spans.filter((span) => isDefect(span.state));
  const isRound = defects.some((span) => span.start_clock);
  const middle = (span) => (span.start_s + span.end_s) / 2;
  const key = el("div");
  const editor = labelEditor(weld, unit, length, {
    fromSeconds: unit === "mm" ? toUnit : (time_s) => time_s,
    cursor: () => toUnit(slider.valueAsNumber),
    onChange: (truth) => {
      const states = [...defects, ...truth].map((span) => span.state).filter(isDefect);
      key.replaceChildren(legend([...states, ...weld.out_of_limits.map(() => "out_of_limits")]));
    },
  });
  seek(viewer?.first_s ?? (defects.length ? middle(defects[0]) : duration_s / 2));
  if (!weld.result) {
    const look = action(el("output"), async () => {
      if ((await api(`/api/welds/${weld.id}`)).result && !signal.aborted) reload();
    });
    listen((message) => message && message.status.weld?.id !== weld.id && look(), signal);
  }
  const canReport = weld.result && weld.spans.length > 0;
  const scrubber = el(
    "section.panel",
    { id: "scrubber" },
    el(
      "div.row",
      {},
      resultBadge(weld),
      el("h1", {}, weld.name, simulatedMark(weld)),
      el("span.faint", {}, when(weld.started)),
      weld.part && el("a", { href: `#part?${query({ id: weld.part })}` }, `Part ${weld.part}`),
      canReport &&
        el("a.button", { href: `/api/welds/${weld.id}/report`, target: "_blank" }, "Report"),
    ),
    lane("Judged", bar),
    limitsLane(weld, unit, length),
    lane("Truth", editor.bar),
    lane(unit, ruler),
    lane("Time", slider),
    el("div.row", {}, el("b", { id: "cursor" }, here), key),
  );
  return el(
    "div.weld",
    {},
    el("div.stack", {}, scrubber, weld.result && editor.node, waves),
    el(
      "div.stack",
      {},
      viewer?.node,
      el(
        "section.panel",
        { id: "indications" },
        el("h2", {}, "Indications"),
        !defects.length
          ? el("p", {}, "None.")
          : table(
              ["Kind", `From, ${unit}`, `To, ${unit}`, ...(isRound ? ["O'clock"] : []), ""],
              defects.map((span, n) => [
                stateName(span.state),
                number(span[`start_${unit}`], 1),
                number(span[`end_${unit}`], 1),
                ...(isRound ? [`${span.start_clock} to ${span.end_clock}`] : []),
                button(`Go to ${n + 1}`, () => seek(middle(span))),
              ]),
            ),
      ),
      canReport && weld.model && weld.folder && referencePanel(weld),
      el("section.panel", {}, el("h2", {}, "Record"), el("dl", {}, facts(provenance(weld)))),
    ),
  );
}
