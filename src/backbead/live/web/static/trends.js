import { Chart, extent } from "./chart.js";
import { api, counted, el, query, table, when } from "./common.js";
import {
  action,
  button,
  choice,
  dateInput,
  draft,
  field,
  form,
  instant,
  say,
  signature,
} from "./forms.js";

const DAY_S = 86400;
// Each with the least range that its axis shows, so that noise doesn't look like drift.
const SERIES = [
  ["Voltage, V", (point) => point.voltage_v, 2],
  ["Voltage off the good training welds, V", (point) => point.level_v, 2],
  ["Estimated offset, V", (point) => point.offset_v, 2],
  ["Current, A", (point) => point.current_a, 10],
  ["Arc energy, kJ/mm", (point) => point.arc_energy_kj_mm, 0.1],
  ["Unfamiliar, % of the settled arc", (point) => point.unfamiliar && 100 * point.unfamiliar, 5],
];

function timeTicks([first_s, last_s]) {
  const steps_s = [
    10,
    60,
    300,
    900,
    3600,
    3 * 3600,
    6 * 3600,
    ...[1, 2, 7, 14, 30, 91, 365].map((days) => days * DAY_S),
  ];
  const step_s = steps_s.find((one) => (last_s - first_s) / one <= 8) ?? steps_s.at(-1);
  const zone_s = 60 * new Date().getTimezoneOffset();
  const clock = { hour: "2-digit", minute: "2-digit", second: step_s < 60 ? "2-digit" : undefined };
  const style =
    step_s >= DAY_S ? { month: "short", day: "numeric" } : { weekday: "short", ...clock };
  const found = [];
  for (
    let at = Math.ceil((first_s - zone_s) / step_s) * step_s + zone_s;
    at <= last_s;
    at += step_s
  )
    found.push([at, new Date(1000 * at).toLocaleString(undefined, style)]);
  return found;
}

export async function trendsView() {
  const days = choice({ 1: "a day", 7: "a week", 30: "30 days", 365: "a year" }, "30");
  const seam = el("input", { size: 12, placeholder: "all" });
  const charts = SERIES.map(([title]) => new Chart(title));
  const said = el("output");
  const noted = el("output");
  const list = el("div");
  const text = el("input", {
    required: true,
    maxLength: 200,
    size: 28,
    placeholder: "such as: tip changed",
  });
  const name = signature();
  const time = dateInput("datetime-local");
  const kept = draft("note");
  [text.value, time.value] = kept.get() ?? ["", ""];
  text.oninput = time.oninput = () => kept.set([text.value, time.value]);

  async function load() {
    const since = new Date(Date.now() - 1000 * DAY_S * days.value).toISOString();
    const [{ points }, notes] = await Promise.all([
      api(`/api/trends?${query({ since, seam_contains: seam.value.trim() })}`),
      api("/api/notes"),
    ]);
    const times = points.map((point) => point.time_s);
    const last_s = Math.max(Date.now() / 1000, ...times) + 600;
    const noteTimes = notes
      .map((note) => Date.parse(note.time) / 1000)
      .map((at, n) => (notes[n].time >= since && at <= last_s ? at : null));
    const x = extent([...times, ...noteTimes], 60);
    SERIES.forEach(([title, of, least], n) => {
      const values = points.map(of);
      const y =
        n < SERIES.length - 1 ? extent(values, least) : [-0.2, extent([0, least, ...values], 0)[1]];
      charts[n].node.hidden = values.every((value) => value == null);
      charts[n].draw({ x, y, title, xTicks: timeTicks(x) }, (chart) => {
        chart.dots(times, values);
        for (const [place, at] of noteTimes.entries()) if (at) chart.marker(at, String(place + 1));
      });
    });
    list.replaceChildren(
      notes.length
        ? table(
            ["No.", "When", "Note", "By", ""],
            notes
              .map((note, n) => [
                n + 1,
                when(note.time),
                el("span.text", {}, note.text),
                note.name,
                button(
                  "Withdraw",
                  action(noted, () => withdraw(note)),
                ),
              ])
              .reverse(),
          )
        : "",
    );
    const sum = (key) => points.reduce((total, point) => total + point[key], 0);
    const each = sum("welds") > points.length ? "the mean of neighbouring welds" : "a weld";
    return !points.length
      ? "No welds in this time."
      : [
          `${counted(sum("welds"), "weld")}, ${sum("not_ok").toLocaleString()} not OK. A dot is ${each}.`,
          sum("simulated") ? el("span.mark", {}, "SIMULATED") : "",
        ];
  }

  async function addNote() {
    const at = instant(time);
    await api("/api/notes", { name: name.value, text: text.value, time: at ?? null });
    text.value = time.value = "";
    kept.set(null);
    say(said, await load());
    const isOlder = Date.parse(at) < Date.now() - 1000 * DAY_S * days.value;
    return isOlder ? "Added. It is older than what the charts show." : "Added.";
  }

  async function withdraw(note) {
    await api(`/api/notes/${note.id}/withdrawal`, { name: name.value });
    say(said, await load());
    return `Withdrawn: ${note.text}`;
  }

  const reload = action(said, load);
  days.onchange = reload;
  say(said, await load());
  return el(
    "div.stack",
    {},
    el(
      "section.panel",
      { id: "trends" },
      form(reload, field("The last", days), field("Seam", seam), el("button", {}, "Show")),
      said,
      charts.map((chart) => chart.node),
      el(
        "p.faint",
        {},
        "A model never adapts by itself. After a new tip, or once the offset has moved by half a volt, check a weld and use it as the reference.",
      ),
    ),
    el(
      "section.panel",
      {},
      el("h2", {}, "Notes"),
      form(
        action(noted, addNote),
        field("What changed", text),
        field("When, if not now", time),
        field("Your name", name),
        el("button.main", {}, "Add note"),
      ),
      noted,
      list,
    ),
  );
}
