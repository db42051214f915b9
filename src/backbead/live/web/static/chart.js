// A small canvas chart. It has to redraw ten times a second on a PC that is busy judging.
import { el } from "./common.js";

const LEFT = 56;
const RIGHT = 10;
const TOP = 20;
const BOTTOM = 20;
const INK = "#f1f3f5";
const FAINT = "#aab4bf";
const LINE = "#3a434e";
const MARK = "#f0e442";

export function ticks(low, high, most) {
  const rough = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const found = [];
  for (let n = Math.ceil(low / step); n * step <= high + step * 1e-6 && found.length < 50; n++)
    found.push(+(n * step).toPrecision(12));
  return found;
}

export function extent(values, least) {
  const known = values.filter((value) => value != null);
  const low = known.length ? Math.min(...known) : 0;
  const high = known.length ? Math.max(...known) : 0;
  const margin = Math.max(0.08 * (high - low), (least - (high - low)) / 2);
  return [low - margin, high + margin];
}

export class Chart {
  constructor(title) {
    this.title = title;
    this.canvas = el("canvas", { role: "img", ariaLabel: title });
    this.node = el("div.chart", {}, this.canvas);
    new ResizeObserver(() => this.drawn && this.draw(...this.drawn)).observe(this.node);
  }

  // `paint` gets this chart, with its axes set.
  draw(axes, paint) {
    this.drawn = [axes, paint];
    const { canvas } = this;
    const scale = devicePixelRatio;
    const { clientWidth: width, clientHeight: height } = this.node;
    if (!width) return;
    if (
      canvas.width !== Math.round(width * scale) ||
      canvas.height !== Math.round(height * scale)
    ) {
      [canvas.width, canvas.height] = [Math.round(width * scale), Math.round(height * scale)];
    }
    const pen = canvas.getContext("2d");
    this.pen = pen;
    const [[x0, x1], [y0, y1]] = [axes.x, axes.y];
    this.box = [LEFT, TOP, width - LEFT - RIGHT, height - TOP - BOTTOM];
    this.x = (value) => LEFT + ((value - x0) / (x1 - x0)) * this.box[2];
    this.y = (value) => TOP + ((y1 - value) / (y1 - y0)) * this.box[3];
    this.valueAt = (event) => x0 + ((event.offsetX - LEFT) / this.box[2]) * (x1 - x0);
    pen.setTransform(scale, 0, 0, scale, 0, 0);
    pen.clearRect(0, 0, width, height);
    pen.font = "13px system-ui, sans-serif";
    pen.textBaseline = "middle";
    this.text(axes.title ?? this.title, LEFT, 9, "left", INK);
    for (const [value, text] of axes.yTicks ??
      ticks(y0, y1, Math.max(this.box[3] / 30, 3)).map((v) => [v, v])) {
      pen.fillStyle = LINE;
      pen.fillRect(LEFT, Math.round(this.y(value)), this.box[2], 1);
      this.text(text, LEFT - 6, this.y(value), "right");
    }
    let taken = -Infinity;
    for (const [value, text] of axes.xTicks ??
      ticks(x0, x1, width / 110).map((v) => [v, `${v} ${axes.unit}`])) {
      const half = pen.measureText(text).width / 2;
      const at = Math.min(this.x(value), width - half);
      if (at - half < taken + 8) continue;
      this.text(text, at, height - 9, "center");
      taken = at + half;
    }
    pen.save();
    pen.beginPath();
    pen.rect(...this.box);
    pen.clip();
    paint(this);
    pen.restore();
  }

  text(text, x, y, align, colour = FAINT) {
    Object.assign(this.pen, { fillStyle: colour, textAlign: align });
    this.pen.fillText(text, x, y);
  }

  band(xs, lows, highs) {
    this.pen.fillStyle = "#3f6784";
    xs.forEach((x, n) => {
      const width = Math.max(this.x(xs[n + 1] ?? x) - this.x(x), 1) + 0.6;
      if (lows[n] != null)
        this.pen.fillRect(
          this.x(x),
          this.y(highs[n]),
          width,
          this.y(lows[n]) - this.y(highs[n]) + 1,
        );
    });
  }

  line(xs, ys, colour = INK) {
    const { pen } = this;
    Object.assign(pen, { strokeStyle: colour, lineWidth: 1.5, lineJoin: "round" });
    pen.beginPath();
    for (const [n, x] of xs.entries()) {
      if (ys[n] == null) continue;
      if (ys[n - 1] == null) pen.moveTo(this.x(x), this.y(ys[n]));
      else pen.lineTo(this.x(x), this.y(ys[n]));
    }
    pen.stroke();
  }

  dots(xs, ys) {
    this.pen.fillStyle = "#8ccaf2";
    for (const [n, x] of xs.entries()) {
      if (ys[n] != null) this.pen.fillRect(this.x(x) - 2.5, this.y(ys[n]) - 2.5, 5, 5);
    }
  }

  marker(x, text = "") {
    this.pen.fillStyle = MARK;
    this.pen.fillRect(this.x(x) - 1, this.box[1], 2, this.box[3]);
    const onLeft = this.x(x) > this.box[2] - 30;
    this.text(
      text,
      this.x(x) + (onLeft ? -5 : 5),
      this.box[1] + 9,
      onLeft ? "right" : "left",
      MARK,
    );
  }
}
