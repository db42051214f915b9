import { beadPanel } from "./bead.js";
import { Chart, extent } from "./chart.js";
import {
  api,
  changeDetector,
  el,
  isDefect,
  number,
  oClock,
  resultBadge,
  setText,
  stateName,
  svg,
  when,
} from "./common.js";
import { columns, listen } from "./feed.js";
import { headline, idsOf, places } from "./headline.js";
import { sidePanel } from "./side.js";
import { brokenPieces, lane, legend, paint, paintRuler, piecesOf, unitOf } from "./strip.js";

const COLUMNS = 240;
const STEP_S = 0.05;
const ARC_A = 10;

function statePanel() {
  const word = el("strong", { role: "status" });
  const detail = el("span");
  const alarm = el("p", { id: "alarm", role: "alert" });
  const node = el("section", { id: "state" }, word, detail, alarm);
  return [
    node,
    (message) => {
      const shown = headline(message?.status);
      const raised = message?.status.weld?.alarm;
      node.className = `tone-${shown.tone}`;
      setText(word, shown.word);
      word.style.fontSize = shown.word.length > 15 ? `${132 / shown.word.length}cqw` : "";
      setText(detail, shown.detail);
      alarm.hidden = !raised;
      const place =
        raised?.position_mm == null
          ? number(raised?.time_s, 1, "s")
          : number(raised.position_mm, 0, "mm") +
            oClock(raised.position_mm, message.status.weld.ring);
      setText(alarm, raised ? `Alarm: ${stateName(raised.state)} at ${place}` : "");
    },
  ];
}

// `earlier` is the store's newest weld, from before the monitor was started.
function lastPanel(earlier) {
  const node = el("section.panel", { id: "last" });
  const hasChanged = changeDetector();
  return [
    node,
    (message) => {
      const own = message?.status.last;
      const last = own ?? (message && earlier());
      const muted = Boolean(
        !own ||
          message.status.fault ||
          message.status.weld ||
          (own.result === "ok" && message.status.may_be_another_part),
      );
      if (!hasChanged([Boolean(message), last?.id, muted])) return;
      node.replaceChildren(
        el("h2", {}, last && !own ? "Last weld, before the restart" : "Last weld"),
        ...(!last
          ? [el("p.faint", {}, message ? "None yet." : "Not known.")]
          : [
              resultBadge(last, { muted }),
              el(
                "p.text",
                {},
                el("a", { href: `#weld?id=${last.id}` }, idsOf(last)),
                el("span.faint", {}, ` ${when(last.started)}`),
              ),
              el(
                "p.text",
                {},
                [...places(last).map((one) => `${one}.`), last.summary ?? last.why.join(" ")].join(
                  " ",
                ),
              ),
            ]),
      );
    },
  ];
}

function seamPanel() {
  const title = el("h2");
  const bar = el("div.bar");
  const ruler = el("div.ruler");
  const scale = lane("mm", ruler);
  const limitsBar = el("div.bar");
  const limits = lane("Limits", limitsBar);
  const key = el("div");
  const hasChanged = changeDetector();
  const [bead, showBead] = beadPanel();
  return [
    el("section.panel", { id: "seam" }, title, lane("", bar), limits, scale, key, bead),
    (message) => {
      showBead(message);
      if (!message) return;
      const { weld, last, now } = message.status;
      const shown = weld ?? last;
      const spans = shown?.spans ?? [];
      const unit = weld && now.position_mm != null ? "mm" : unitOf(spans);
      const pieces = piecesOf(spans, unit);
      const broken = brokenPieces(shown?.out_of_limits ?? [], unit);
      const settled = Math.max(0, ...pieces.map((piece) => piece.end));
      const reached = Math.max(
        settled,
        weld ? ((unit === "mm" ? now.position_mm : now.time_s) ?? 0) : 0,
      );
      if (reached > settled)
        pieces.push({ start: settled, end: reached, state: now.state, kind: "early" });
      const planned = unit === "mm" && shown?.seam_length_mm;
      const step = unit === "mm" ? 50 : 10;
      const length = planned
        ? Math.max(planned, reached)
        : Math.max(Math.ceil(reached / step), 1) * step;
      setText(
        title,
        shown
          ? `${weld ? "Welding" : "Last weld"}: ${idsOf(shown)}${weld ? ` · ${number(reached, 0, unit)}` : ""}`
          : "The seam",
      );
      setText(scale.firstChild, unit);
      paint(bar, pieces, length);
      paint(limitsBar, broken, length);
      limits.hidden = !broken.length;
      paintRuler(ruler, length);
      const states = [...new Set(spans.map((span) => span.state).filter(isDefect))];
      if (broken.length) states.push("out_of_limits");
      if (hasChanged(states)) key.replaceChildren(legend(states));
    },
  ];
}

function poolPanel() {
  const image = el("img", { alt: "The weld pool" });
  const shape = svg("polygon");
  const drawing = svg("svg", { role: "img", "aria-label": "The pool's outline" });
  const noPicture = el("span", {}, "No picture");
  const noOutline = el("span", {}, "No outline");
  const values = [el("b"), el("b"), el("b")];
  drawing.append(shape);
  const sizes = el(
    "div",
    { id: "sizes" },
    ["Width", "Length", "Area"].map((name, n) => el("span.faint", {}, name, values[n])),
  );
  const node = el(
    "section.panel",
    { id: "pool" },
    el("h2", {}, "Camera"),
    el("h2", {}, "Outline"),
    el("div.picture", {}, image, noPicture),
    el("div.picture", {}, drawing, noOutline),
    sizes,
  );
  return [
    node,
    (message) => {
      const pool = message?.pool;
      [image.hidden, noPicture.hidden, noOutline.hidden] = [
        !pool,
        Boolean(pool),
        Boolean(pool?.outline),
      ];
      if (pool) image.src = `data:image/jpeg;base64,${pool.jpeg}`;
      drawing.setAttribute("viewBox", `0 0 ${pool?.frame_px.join(" ") ?? "1 1"}`);
      shape.setAttribute("points", pool?.outline?.join(" ") ?? "");
      const [width, length, area] = values;
      setText(width, number(pool?.size?.[0], 1, pool?.unit));
      setText(length, number(pool?.size?.[1], 1, pool?.unit));
      setText(area, number(pool?.size?.[2], 0, `${pool?.unit}²`));
    },
  ];
}

function tracesPanel() {
  const charts = ["Current, A", "Voltage, V", "Spectrum of the resistance, Hz"].map(
    (title) => new Chart(title),
  );
  const heat = el("canvas");
  const axes = { x: [-COLUMNS * STEP_S, 0], unit: "s" };
  let drawn;
  let wasBurning;
  return [
    el(
      "section.panel",
      { id: "traces" },
      charts.map((chart) => chart.node),
    ),
    (message) => {
      const { weld, fault, now } = message?.status ?? {};
      const isBurning =
        Boolean(weld && !fault && now.reason !== "no_arc") &&
        columns.slice(-8).every((column) => column.levels[1] > ARC_A);
      // Every other message is enough for the eye, and spares the processor.
      const isNew = !(Math.abs(columns.at(-1)?.number - drawn?.number) < 4);
      if (!columns.length || !(isNew || isBurning !== wasBurning)) return;
      [drawn, wasBurning] = [columns.at(-1), isBurning];
      const times = columns.map((_, n) => (n - columns.length) * STEP_S);
      const row = (n) => columns.map((column) => column.levels[n]);
      [
        [0, 100, "A"],
        [3, 20, "V"],
      ].forEach(([first, least, unit], n) => {
        const recent = row(first + 1).slice(-8);
        const mean = recent.includes(null) ? null : recent.reduce((a, b) => a + b) / recent.length;
        const title =
          (n ? "Voltage" : "Current") + (isBurning ? `: ${number(mean, n, unit)}` : `, ${unit}`);
        charts[n].draw(
          { ...axes, title, y: [0, extent([0, least, ...row(first + 2)], 0)[1]] },
          (chart) => {
            chart.band(times, row(first), row(first + 2));
            chart.line(times, row(first + 1));
          },
        );
      });
      const bands = drawn.spectrum.length;
      const pixels = new ImageData(columns.length, bands);
      for (const [x, column] of columns.entries()) {
        for (const [band, level] of column.spectrum.entries()) {
          const rgba = [1.5 * level - 90, 1.1 * level + 10, 110 * Math.sin(level / 90) + 25, 255];
          pixels.data.set(rgba, 4 * ((bands - 1 - band) * columns.length + x));
        }
      }
      [heat.width, heat.height] = [columns.length, bands];
      heat.getContext("2d").putImageData(pixels, 0, 0);
      const y = [Math.log10(40), Math.log10(drawn.top_hz)];
      const yTicks = [
        [2, 100],
        [3, 1000],
        [4, 10000],
      ].filter(([at]) => at <= y[1]);
      charts[2].draw({ ...axes, y, yTicks }, (chart) =>
        chart.pen.drawImage(
          heat,
          chart.x(times[0]),
          chart.box[1],
          chart.x(0) - chart.x(times[0]),
          chart.box[3],
        ),
      );
    },
  ];
}

export async function liveView(_, signal) {
  let earlier;
  let wasConnected = false;
  async function recall() {
    const found = (await api("/api/welds?limit=2")).find((weld) => weld.result);
    earlier = found && (await api(`/api/welds/${found.id}`));
  }
  await recall();
  const panels = [
    statePanel(),
    lastPanel(() => earlier),
    seamPanel(),
    poolPanel(),
    tracesPanel(),
    sidePanel(),
  ];
  const node = el(
    "div.live",
    {},
    panels.map(([panel]) => panel),
  );
  listen((message) => {
    if (message && !wasConnected && !message.status.last) recall().catch(() => {});
    wasConnected = Boolean(message);
    node.classList.toggle("stale", !message || Boolean(message.status.fault));
    const sources = message?.status.health.sources ?? {};
    if (sources.arc || sources.camera) {
      node.classList.toggle("no-camera", !sources.camera);
      node.classList.toggle("no-signal", !sources.arc);
      const [cameraNode, signalNode] = [panels[3][0], panels[4][0]];
      cameraNode.hidden = !sources.camera;
      signalNode.hidden = !sources.arc;
    }
    for (const [, update] of panels) update(message);
  }, signal);
  return node;
}
