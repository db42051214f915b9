// The live view's side: the next welds' ids, and the monitor's health.
import { api, counted, el, facts, number, setText, when, words } from "./common.js";
import { action, button, draft, field, form, say } from "./forms.js";

// An input shows the id in force, until someone types another. That stays until it is set.
function idsForm(said) {
  const inputs = { part: el("input"), seam: el("input") };
  const kept = draft("ids");
  const typed = kept.get() ?? {};
  const hint = el("p", { id: "ids", role: "status" });
  let inForce = null;

  const named = ({ part, seam }) =>
    [part && `part ${part}`, seam && `seam ${seam}`].filter(Boolean).join(", ") || "no ids";
  function show() {
    for (const [name, input] of Object.entries(inputs)) {
      if (typed[name] === inForce?.[name] && input !== document.activeElement) delete typed[name];
      const value = typed[name] ?? inForce?.[name] ?? "";
      if (input.value !== value) input.value = value;
      input.classList.toggle("unset", value.trim() !== (inForce?.[name] ?? ""));
    }
    const isUnset = Object.values(inputs).some((input) => input.classList.contains("unset"));
    hint.className = isUnset ? "unset" : "faint";
    setText(
      hint,
      `${isUnset ? "Not set yet. " : ""}In force: ${inForce ? named(inForce) : "not known"}.`,
    );
  }
  for (const [name, input] of Object.entries(inputs)) {
    input.oninput = () => {
      typed[name] = input.value;
      kept.set(typed);
      say(said, "");
      show();
    };
  }
  let setMs = -Infinity;
  async function set() {
    const wanted = { part: inputs.part.value.trim(), seam: inputs.seam.value.trim() };
    await api("/api/ids", wanted, "PUT");
    for (const name of Object.keys(wanted))
      if (typed[name]?.trim() === wanted[name]) delete typed[name];
    kept.set(typed);
    [inForce, setMs] = [wanted, performance.now()];
    show();
    return `Set: ${named(wanted)}.`;
  }
  const fields = [field("Part", inputs.part), field("Seam", inputs.seam)];
  show();
  return [
    [form(action(said, set), fields, el("button", {}, "Set")), hint],
    ({ part, seam }) => {
      if (performance.now() - setMs < 500) return; // that news may be from before the Set
      if (inForce && (part !== inForce.part || seam !== inForce.seam)) say(said, "");
      inForce = { part, seam };
      show();
    },
  ];
}

function healthRows(status) {
  const { health } = status;
  const source = (one, unit) =>
    one &&
    `${one.condition === "live" && one.rate_hz ? `${Math.round(one.rate_hz).toLocaleString()} ${unit}` : one.condition.toUpperCase()}, ${one.source}`;
  return facts([
    ["Signal", source(health.sources.arc, "Hz")],
    ["Camera", source(health.sources.camera, "fps")],
    ...Object.entries(health.sources)
      .filter(([name]) => name !== "arc" && name !== "camera")
      .map(([name, own]) => [name, source(own, "Hz")]),
    [
      "Skipped",
      health.sources.camera &&
        `${health.frames_skipped} of ${counted(health.frames_judged + health.frames_skipped, "frame")}`,
    ],
    ["Unrecorded", health.frames_unrecorded && counted(health.frames_unrecorded, "frame")],
    ["Not received", health.frames_lost && counted(health.frames_lost, "frame")],
    ["Lost", health.samples_lost && counted(health.samples_lost, "sample")],
    [
      "Latency",
      health.latency_ms != null &&
        `${number(health.latency_ms, 0, "ms")}; 99% under ${number(health.latency_p99_ms, 0, "ms")}`,
    ],
    ["Disk", `${number(health.disk_free_gb, 1, "GB")} free`],
    [
      "Outputs",
      Object.entries(health.outputs)
        .map(([name, fault]) => (fault ? `${name} (faulty)` : name))
        .join(", "),
    ],
    ["Never OK", status.distrust],
    ["Model", status.model && `${status.model} (${status.model_sha256.slice(0, 8)})`],
    ["Reference", status.reference ? when(status.reference) : "none"],
    ["Basis", status.basis === "similarity" && words.similarity.replace("Basis: ", "")],
  ]);
}

export function sidePanel() {
  const said = el("output");
  const list = el("dl");
  const [ids, showIds] = idsForm(said);
  async function voidReference() {
    await api("/api/tip-changed", {});
    return "Noted. Check a weld, and use it as the reference.";
  }
  const node = el(
    "section.panel",
    { id: "side" },
    el("h2", {}, "The next welds"),
    ids,
    said,
    el("p", {}, button("The tip was changed", action(said, voidReference))),
    el("h2", {}, "Health"),
    list,
  );
  return [
    node,
    (message) => {
      const rows = message ? healthRows(message.status) : facts([["Connection", "lost"]]);
      if (message) showIds(message.status);
      if (rows.length !== list.children.length) list.replaceChildren(...rows);
      else for (const [n, row] of rows.entries()) setText(list.children[n], row.textContent);
    },
  ];
}
