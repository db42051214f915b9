// A stored weld's frames, and drawing the pool's outline on one.
import { api, ask, el, number, svg } from "./common.js";
import { action, button, draft, field, form, say, signature } from "./forms.js";

const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// Null for a weld without frames.
export async function frameViewer(weld, seek) {
  const image = el("img", { alt: "The weld pool" });
  const drawing = svg("svg", { role: "application", "aria-label": "The pool's outline" });
  const picture = el("div.picture", {}, image, drawing);
  const title = el("h2");
  const said = el("output");
  const drawn = el("div.row");
  const name = signature();
  let frame_s;
  let size;
  let points = [];
  let pointer = null;
  let isDrawing = false;
  let replaces;
  const kept = draft("outline", weld.id, weld.started);
  const saved = () => weld.outlines.find((one) => one.frame_s === frame_s);

  async function show(time_s) {
    if (isDrawing) return;
    const answer = await ask(`/api/welds/${weld.id}/frame?time_s=${time_s}`);
    const shown = await answer.blob();
    if (isDrawing) return;
    URL.revokeObjectURL(image.src);
    image.src = URL.createObjectURL(shown);
    [frame_s, size] = [
      Number(answer.headers.get("Frame-Time")),
      answer.headers.get("Frame-Size").split(" ").map(Number),
    ];
    title.textContent = `The frame at ${number(frame_s, 2, "s")}`;
    drawing.setAttribute("viewBox", `-0.5 -0.5 ${size.join(" ")}`);
    setDrawing(false);
  }

  function redraw() {
    const radius = size[0] / 150;
    const dots = isDrawing ? points.map(([cx, cy]) => svg("circle", { cx, cy, r: radius })) : [];
    const cross = pointer
      ? [
          svg("path", {
            d: `M${pointer[0] - 3 * radius} ${pointer[1]}h${6 * radius}M${pointer[0]} ${pointer[1] - 3 * radius}v${6 * radius}`,
          }),
        ]
      : [];
    if (isDrawing) kept.set({ frame_s, points, replaces });
    drawing.replaceChildren(svg("polygon", { points: points.join(" ") }), ...dots, ...cross);
  }

  function setDrawing(on) {
    [isDrawing, pointer, tools.hidden, start.hidden] = [on, null, !on, on];
    [points, replaces] = [[...(saved()?.points ?? [])], saved()?.time ?? ""];
    picture.classList.toggle("drawing", on);
    drawing.setAttribute("tabindex", on ? 0 : -1);
    drawn.replaceChildren(
      ...(on
        ? []
        : weld.outlines.map((one) =>
            button(`Outline at ${number(one.frame_s, 2, "s")}`, () => seek(one.frame_s)),
          )),
    );
    redraw();
  }

  const within = (point) =>
    point.map((value, axis) => Math.round(10 * Math.min(Math.max(value, 0), size[axis] - 1)) / 10);
  drawing.onclick = (event) => {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(
      drawing.getScreenCTM().inverse(),
    );
    if (isDrawing) {
      points.push(within([x, y]));
      redraw();
    }
  };
  drawing.onkeydown = (event) => {
    const move = MOVES[event.key];
    const stride = size[0] / (event.shiftKey ? 20 : 200);
    if (!isDrawing || !(move || ["Enter", " ", "Backspace"].includes(event.key))) return;
    event.preventDefault();
    pointer ??= within(size.map((extent) => extent / 2));
    if (move) pointer = within(pointer.map((value, axis) => value + stride * move[axis]));
    else if (event.key === "Backspace") points.pop();
    else points.push(pointer);
    redraw();
  };

  // The cursor may have moved meanwhile, and the frame did not follow.
  function finish() {
    kept.set(null);
    setDrawing(false);
    seek(frame_s);
    start.focus();
  }

  async function save() {
    const [path, isWithdrawn] = [`/api/welds/${weld.id}`, !points.length];
    try {
      weld.outlines = (
        await api(`${path}/outlines`, { name: name.value, frame_s, points, replaces })
      ).outlines;
    } catch (error) {
      if (error.status !== 409) throw error;
      weld.outlines = (await api(path)).outlines;
      replaces = saved()?.time ?? "";
      throw new Error(`Not saved. ${error.message} Save again to replace it, or Cancel to see it.`);
    }
    finish();
    return isWithdrawn ? "The outline is withdrawn." : "Saved.";
  }

  const start = button("Draw the pool's outline", () => {
    setDrawing(true);
    said.replaceChildren();
    drawing.focus();
  });
  const tools = el(
    "div",
    {},
    el(
      "p.faint",
      {},
      "Click round the pool's edge. By keyboard: the arrows move, Shift is faster, and Enter sets a point.",
    ),
    form(
      action(said, save),
      el("button.again", { type: "button", onclick: () => redraw(points.pop()) }, "Undo"),
      button("Cancel", () => say(said, finish())),
      field("Drawn by", name),
      el("button.main", {}, "Save outline"),
    ),
  );
  const node = el(
    "section.panel",
    { id: "frames" },
    title,
    picture,
    el("p", {}, start),
    tools,
    drawn,
    said,
  );
  const unsaved = kept.get();
  try {
    await show(unsaved?.frame_s ?? 0);
  } catch (error) {
    if (error.isPassing) throw error;
    return null;
  }
  if (unsaved) {
    setDrawing(true);
    ({ points, replaces } = unsaved);
    redraw();
    say(said, "Not saved yet.");
  }
  return { node, show, first_s: unsaved?.frame_s };
}
