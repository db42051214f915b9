// A part's record, for an auditor.
import {
  api,
  counted,
  el,
  facts,
  isDefect,
  number,
  query,
  resultBadge,
  sentence,
  simulatedMark,
  stateName,
  when,
  words,
} from "./common.js";
import { button, field, form } from "./forms.js";
import { brokenPieces, lane, legend, paint, paintRuler, piecesOf, unitOf } from "./strip.js";

function measured(pass) {
  const lines = pass.measured.map(({ quantity, lowest, highest, mean }) => {
    const [name, unit] = words.quantities[quantity];
    const isHeat = quantity === "heat_input_kj_mm";
    const limits = highest ? ` (limits ${lowest} to ${highest})` : "";
    const efficiency = isHeat ? ` at an efficiency of ${pass.efficiency}` : "";
    return `${name} ${number(mean, isHeat ? 3 : 1, unit)}${efficiency}${limits}`;
  });
  return lines.join("; ");
}

export function provenance(weld) {
  const copy = (kind, hash) =>
    hash && el("a", { href: `/api/${kind}/${hash}`, target: "_blank" }, el("code", {}, hash));
  const alarms = weld.alarms.map(
    ({ state, time_s, position_mm }) =>
      `${stateName(state)} at ${position_mm == null ? number(time_s, 1, "s") : number(position_mm, 1, "mm")}`,
  );
  const judged = weld.spans.filter(
    (span) => span.state !== "undecided" || span.reason === "unsure",
  );
  const sensors = [...new Set(judged.flatMap((span) => span.sensors))].sort().join(" and ");
  return [
    ["Started, UTC", weld.started],
    ["Seam", weld.seam],
    ["Job", weld.job != null && String(weld.job)],
    ["Why not OK", weld.why.join(" ") || (weld.problem && sentence(weld.problem))],
    [alarms.length > 1 ? "Alarms" : "Alarm", alarms.join("; ")],
    ["Not judged", weld.unjudged_mm != null && number(weld.unjudged_mm, 1, "mm")],
    [
      "Means",
      weld.current_a != null &&
        `${number(weld.current_a, 1, "A")}, ${number(weld.voltage_v, 2, "V")}, arc energy ${number(weld.arc_energy_kj_mm, 3, "kJ/mm")}`,
    ],
    ...weld.passes.map((own) => [own.name ? `Pass ${own.name}` : "Limits", measured(own)]),
    ["Skipped", weld.frames_skipped && counted(weld.frames_skipped, "frame")],
    ["Lost", weld.samples_lost && counted(weld.samples_lost, "sample")],
    ["Model", weld.model && `${weld.model_name ?? "unnamed"}${sensors && `, by ${sensors}`}`],
    ["Basis", weld.basis === "similarity" && words.similarity.replace("Basis: ", "")],
    ["Cell", weld.cell],
    ["Model's copy", copy("models", weld.model)],
    ["Rig's copy", copy("rigs", weld.rig)],
    ["Software", `backbead ${weld.software}`],
    ["Recording", [weld.folder, weld.recording_note].filter(Boolean).join("; ") || "none"],
  ];
}

export function limitsLane(weld, unit, length) {
  if (!weld.out_of_limits.length) return null;
  const bar = el("div.bar");
  paint(bar, brokenPieces(weld.out_of_limits, unit), length);
  return lane("Limits", bar);
}

function entry(weld) {
  const unit = unitOf(weld.spans);
  const pieces = piecesOf(weld.spans, unit);
  const length = Math.max(1, ...pieces.map((piece) => piece.end));
  const bar = el("div.bar");
  const ruler = el("div.ruler");
  paint(bar, pieces, length);
  paintRuler(ruler, length);
  const listed = (spans, own) =>
    spans
      .map(
        ({ start, end, state }) =>
          `${stateName(state)} ${number(start, 1)} to ${number(end, 1, own)}`,
      )
      .join("; ");
  const labels = weld.labels.map((one, n) => [
    n + 1 < weld.labels.length ? "Replaced labels" : "Labels",
    `${listed(one.spans, one.unit) || "withdrawn"}. ${one.name}, ${when(one.time)}${one.note && `: ${one.note}`}`,
  ]);
  return el(
    "section.panel",
    {},
    el(
      "div.row",
      {},
      resultBadge(weld),
      el("a.text", { href: `#weld?id=${weld.id}` }, weld.name),
      simulatedMark(weld),
      el("span.faint", {}, when(weld.started)),
    ),
    lane("Judged", bar),
    limitsLane(weld, unit, length),
    lane(unit, ruler),
    el(
      "dl",
      {},
      facts([
        [
          "Indications",
          listed(
            pieces.filter((piece) => isDefect(piece.state)),
            unit,
          ),
        ],
        ...provenance(weld),
        ...labels,
      ]),
    ),
  );
}

export async function partView({ id = "" }) {
  const input = el("input", { value: id, required: true });
  const search = el(
    "section.panel",
    {},
    form(
      () => {
        location.hash = `part?${query({ id: input.value.trim() })}`;
      },
      field("Part", input),
      el("button", {}, "Find"),
      id &&
        el(
          "a.button",
          { href: `/api/part/report?${query({ part: id })}`, target: "_blank" },
          "Report",
        ),
      id && button("Print", () => print()),
      id &&
        el("a.button", { href: `/api/part?${query({ part: id })}`, download: "part.json" }, "JSON"),
    ),
  );
  if (!id) return search;
  const welds = await api(`/api/part?${query({ part: id })}`);
  if (!welds.length) {
    const alike = await api(`/api/welds?${query({ part_contains: id, limit: 1000 })}`);
    const parts = [...new Set(alike.map((weld) => weld.part))].slice(0, 50);
    const links = parts.map((part) => el("a.text", { href: `#part?${query({ id: part })}` }, part));
    search.querySelectorAll("form > :nth-child(n + 3)").forEach((node) => {
      node.remove();
    });
    search.append(
      el("p", {}, "No weld has this part's id.", links.length > 0 && " These contain it:"),
      el("div.row", {}, links),
    );
    return search;
  }
  const counts = Object.entries(words.results).map(([result, text]) => [
    welds.filter((weld) => weld.result === result).length,
    text,
  ]);
  const found = await api(`/api/part/verdict?${query({ part: id })}`);
  search.prepend(
    el("h1", {}, `Part ${id}`),
    el("p.text", { id: "verdict" }, resultBadge({ result: found.verdict }), ` ${found.summary}`),
    el(
      "p",
      {},
      `Its welds: ${counts
        .filter(([count]) => count)
        .map((pair) => pair.join(" "))
        .join(", ")}`,
    ),
  );
  return el(
    "div.stack",
    {},
    search,
    welds.map(entry),
    legend(
      welds
        .flatMap((weld) => [
          ...weld.spans.map((span) => span.state),
          ...weld.out_of_limits.map(() => "out_of_limits"),
        ])
        .filter(isDefect),
    ),
    el("p.faint", {}, words.disclaimer),
  );
}
