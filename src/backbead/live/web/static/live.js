import { beadPanel } from "./bead.js";
import { Chart, extent } from "./chart.js";
import {
  api,
  button,
  el,
  facts,
  field,
  form,
  isDefect,
  number,
  oClock,
  resultBadge,
  sentence,
  setText,
  stateName,
  svg,
  telling,
  when,
  why,
  words,
} from "./common.js";
import { columns, listen } from "./feed.js";
import { brokenPieces, lane, legend, paint, paintRuler, piecesOf, unitOf } from "./strip.js";

const COLUMNS = 240;
const STEP_S = 0.05;

// Under an alarm nothing is green, even if the weld has recovered.
export function headline(status) {
  const shown = stateHeadline(status);
  if (!status?.weld?.alarm || status.fault || isDefect(status.now.state)) return shown;
  const isJudged = status.now.reason !== "not_judged";
  return {
    word: "⚠ ALARM",
    tone: "bad",
    detail: isJudged ? `Now: ${stateName(status.now.state)}` : "",
  };
}

function stateHeadline(status) {
  if (!status)
    return {
      word: "NO CONNECTION",
      tone: "fault",
      detail: "The monitor does not answer. Nothing here is current.",
    };
  const { now, mode } = status;
  if (isDefect(now.state)) {
    const tone = now.state === "incomplete" ? "thin" : "bad";
    return { word: `✕ ${stateName(now.state).toUpperCase()}`, tone, detail: status.fault ?? "" };
  }
  if (mode === "fault")
    return {
      word: status.fault.includes("lost") ? "SOURCE LOST" : "NOT JUDGING",
      tone: "fault",
      detail: sentence(status.fault),
    };
  if (mode === "ended")
    return { word: "REPLAY ENDED", tone: "off", detail: "Its welds are in the history." };
  if (mode === "waiting") return { word: "WAITING", tone: "off", detail: "for an arc" };
  if (now.state === "complete")
    return {
      word: "✓ COMPLETE",
      tone: "good",
      detail: status.basis === "similarity" ? "like the good training welds" : "",
    };
  if (now.reason === "no_arc")
    return { word: "NO ARC", tone: "off", detail: "The weld is still open." };
  if (now.reason === "not_judged")
    return { word: "WELDING", tone: "off", detail: sentence(why(now)) };
  return { word: "? UNDECIDED", tone: "doubt", detail: sentence(why(now)) };
}

// Gives a function that tells whether its argument differs from that of its last call.
function changeDetector() {
  let last;
  return (value) => {
    const before = last;
    last = JSON.stringify(value);
    return last !== before;
  };
}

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

const idsOf = (weld) =>
  [
    weld.name,
    weld.part && `part ${weld.part}`,
    weld.seam && `seam ${weld.seam}`,
    weld.job != null && `job ${weld.job}`,
  ]
    .filter(Boolean)
    .join(" · ");

function lastPanel() {
  const node = el("section.panel", { id: "last" });
  const hasChanged = changeDetector();
  return [
    node,
    (message) => {
      const last = message?.status.last;
      const muted = Boolean(message?.status.fault || message?.status.weld);
      if (!hasChanged([Boolean(message), last?.id, muted])) return;
      node.replaceChildren(
        el("h2", {}, "Last weld"),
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
              el("p.text", {}, last.summary),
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
  return [
    el(
      "section.panel",
      { id: "traces" },
      charts.map((chart) => chart.node),
    ),
    () => {
      // Every other message is enough for the eye, and spares the processor.
      if (!columns.length || Math.abs(columns.at(-1).number - drawn?.number) < 4) return;
      drawn = columns.at(-1);
      const times = columns.map((_, n) => (n - columns.length) * STEP_S);
      const row = (n) => columns.map((column) => column.levels[n]);
      [
        [0, 100, "A"],
        [3, 20, "V"],
      ].forEach(([first, least, unit], n) => {
        const recent = row(first + 1).slice(-8);
        const mean = recent.includes(null) ? null : recent.reduce((a, b) => a + b) / recent.length;
        const title = `${n ? "Voltage" : "Current"}: ${number(mean, n, unit)}`;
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

function sidePanel() {
  const [part, seam] = [0, 1].map(() => el("input"));
  const said = el("output");
  const list = el("dl");
  const ids = form(
    () =>
      telling(said, async () => {
        await api("/api/ids", { part: part.value, seam: seam.value }, "PUT");
      }),
    field("Part", part),
    field("Seam", seam),
    el("button", {}, "Set"),
  );
  async function voidReference() {
    await api("/api/tip-changed", {});
    return "Noted. Check a weld, and use it as the reference.";
  }
  const hasChanged = changeDetector();
  const node = el(
    "section.panel",
    { id: "side" },
    el("h2", {}, "The next welds"),
    ids,
    el(
      "div.row",
      {},
      button("The tip was changed", () => telling(said, voidReference)),
    ),
    said,
    el("h2", {}, "Health"),
    list,
  );
  return [
    node,
    (message) => {
      if (!message) return list.replaceChildren(...facts([["Connection", "lost"]]));
      const { status } = message;
      const { health } = status;
      if (hasChanged([status.part, status.seam]))
        [part.value, seam.value] = [status.part, status.seam];
      const source = (one, unit) =>
        one &&
        `${one.condition === "live" && one.rate_hz ? `${Math.round(one.rate_hz).toLocaleString()} ${unit}` : one.condition.toUpperCase()}, ${one.source}`;
      const rows = facts([
        ["Signal", source(health.sources.arc, "Hz")],
        ["Camera", source(health.sources.camera, "fps")],
        ...Object.entries(health.sources)
          .filter(([name]) => name !== "arc" && name !== "camera")
          .map(([name, own]) => [name, source(own, "Hz")]),
        [
          "Skipped",
          health.sources.camera &&
            `${health.frames_skipped} of ${health.frames_judged + health.frames_skipped} frames`,
        ],
        ["Unrecorded", health.frames_unrecorded && `${health.frames_unrecorded} frames`],
        ["Not received", health.frames_lost && `${health.frames_lost} frames`],
        ["Lost", health.samples_lost && `${health.samples_lost} samples`],
        [
          "Latency",
          health.latency_ms != null &&
            `${number(health.latency_ms, 0, "ms")}; 99% under ${number(health.latency_p99_ms, 0, "ms")}`,
        ],
        ["Disk", `${number(health.disk_free_gb, 1, "GB")} free`],
        [
          "Outputs",
          Object.entries(health.outputs)
            .map(([name, fault]) => (fault ? `${name} (down)` : name))
            .join(", "),
        ],
        ["Never OK", status.distrust],
        ["Model", status.model && `${status.model} (${status.model_sha256.slice(0, 8)})`],
        ["Reference", status.reference ? when(status.reference) : "none"],
        ["Basis", status.basis === "similarity" && words.similarity.replace("Basis: ", "")],
      ]);
      if (rows.length !== list.children.length) list.replaceChildren(...rows);
      else for (const [n, row] of rows.entries()) setText(list.children[n], row.textContent);
    },
  ];
}

export async function liveView(_, signal) {
  const panels = [statePanel(), lastPanel(), seamPanel(), poolPanel(), tracesPanel(), sidePanel()];
  const node = el(
    "div.live",
    {},
    panels.map(([panel]) => panel),
  );
  signal.onabort = listen((message) => {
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
  });
  return node;
}
