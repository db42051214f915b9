// The back bead as the weld goes on: its height in its window, a warning, and the trim.
import { Chart } from "./chart.js";
import { el, number, setText, stateName } from "./common.js";

const percent = (share) => `${share > 0 ? "+" : ""}${number(100 * share, 1, "%")}`;

export function beadPanel() {
  const [height, trim] = [el("b"), el("b")];
  const range = el("span.faint");
  const warning = el("p", { id: "warning", role: "status" });
  const chart = new Chart("Back bead, mm");
  const figures = el(
    "div",
    {},
    el("span.faint", {}, "Height", height),
    range,
    el("span.faint", {}, "Trim of the wire feed", trim),
    warning,
  );
  const node = el("div", { id: "bead", hidden: true }, figures, chart.node);
  let points = [];
  let weldId;
  return [
    node,
    (message) => {
      const { weld, last, now } = message?.status ?? { now: {} };
      const shown = weld ?? last;
      if (message) node.hidden = !shown?.window_mm;
      setText(height, number(now.height_mm, 1, "mm"));
      const ends = `${number(now.height_low_mm, 1)} to ${number(now.height_high_mm, 1, "mm")}`;
      setText(range, now.height_mm == null ? "" : `90% within ${ends}`);
      setText(trim, now.trim == null ? "no advice" : percent(now.trim));
      const isAhead = now.warning && now.warning !== now.state;
      warning.hidden = !isAhead;
      setText(warning, isAhead ? `Heading for ${stateName(now.warning)}` : "");
      if (!shown?.window_mm) return;
      if (shown.id !== weldId) [points, weldId] = [[], shown.id];
      if (weld && now.time_s > (points.at(-1)?.time_s ?? 0)) points.push(now);
      const unit = points.some((point) => point.position_mm != null) ? "mm" : "s";
      const at = (point) => (unit === "mm" ? (point.position_mm ?? 0) : point.time_s);
      const [low, high] = shown.window_mm;
      const xs = points.map(at);
      const end = Math.max((unit === "mm" && shown.seam_length_mm) || 10, xs.at(-1) ?? 0);
      const column = (key) => points.map((point) => point[key]);
      chart.draw({ x: [0, end], y: [low - 1, high + 0.6], unit }, () => {
        for (const edge of [low, high]) chart.line([0, end], [edge, edge], "#aab4bf");
        chart.band(xs, column("height_low_mm"), column("height_high_mm"));
        chart.line(xs, column("height_mm"));
      });
    },
  ];
}
