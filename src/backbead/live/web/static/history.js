import {
  api,
  counted,
  el,
  number,
  query,
  resultBadge,
  sentence,
  simulatedMark,
  stateName,
  table,
  tableRow,
  when,
  words,
} from "./common.js";
import { listen } from "./feed.js";
import { action, button, choice, dateInput, field, form, instant, say } from "./forms.js";

const PAGE = 50;
const MOST_AT_ONCE = 1000;
// These outlast a visit to a weld.
const chosen = new Set();
let left = {};

export async function historyView(given, signal) {
  const inputs = {
    from: dateInput("date", given.from),
    to: dateInput("date", given.to),
    result: choice({ "": "any", ...words.results }, given.result),
    part: el("input", { value: given.part ?? "", size: 12 }),
    seam: el("input", { value: given.seam ?? "", size: 12 }),
  };
  const said = el("output");
  const total = el("p", { id: "total" });
  const more = button(
    "Show more",
    action(said, () => load(shown.at(-1).id, PAGE)),
  );
  const list = table(
    [
      "Choose",
      "No.",
      "Result",
      "Weld",
      "Started",
      "Alarm",
      "Part",
      "Seam",
      "Current",
      "Voltage",
      "Truth",
    ],
    [],
  );
  const body = list.querySelector("tbody");
  const exporting = el("button.main", { type: "button", onclick: action(said, exportChosen) });
  let shown = [];
  let wanted;
  let exported;
  let address;

  function count() {
    exporting.textContent = `Export ${chosen.size} as a campaign`;
    exporting.disabled = !chosen.size || exported === [...chosen].join();
    for (const box of body.querySelectorAll("input")) box.checked = chosen.has(Number(box.value));
  }

  function row(weld) {
    const box = el("input", {
      type: "checkbox",
      value: weld.id,
      disabled: !weld.folder || !weld.result,
      ariaLabel: `Choose ${weld.name}`,
    });
    box.onchange = () => {
      chosen[box.checked ? "add" : "delete"](weld.id);
      count();
    };
    return tableRow([
      box,
      weld.id,
      resultBadge(weld),
      [el("a", { href: `#weld?id=${weld.id}` }, weld.name), simulatedMark(weld)],
      when(weld.started),
      weld.alarm && stateName(weld.alarm),
      weld.part && el("a", { href: `#part?${query({ id: weld.part })}` }, weld.part),
      weld.seam,
      number(weld.current_a, 0, "A"),
      number(weld.voltage_v, 1, "V"),
      weld.labelled && "labelled",
    ]);
  }

  async function load(before, limit) {
    const [welds, found] = await Promise.all([
      api(`/api/welds?${query({ ...wanted, before, limit })}`),
      api(`/api/matches?${query(wanted)}`),
    ]);
    shown = before ? [...shown, ...welds] : welds;
    body[before ? "append" : "replaceChildren"](...welds.map(row));
    more.hidden = welds.length < limit || shown.length >= found.total;
    total.textContent = found.total
      ? `${shown.length} of ${counted(found.total, "weld")} shown; ${found.labelled.length} of them labelled.`
      : "No weld matches.";
    count();
  }

  async function find() {
    const values = Object.fromEntries(
      Object.entries(inputs).map(([name, input]) => [name, input.value.trim()]),
    );
    const [since, until] = [instant(inputs.from), instant(inputs.to, 1)];
    address = `#history?${query(values)}`;
    if (!signal.aborted) history.replaceState(null, "", address);
    wanted = {
      result: values.result,
      part_contains: values.part,
      seam_contains: values.seam,
      since,
      until,
    };
    await load(null, left.address === address ? left.count : PAGE);
  }

  async function exportChosen() {
    const made = await api("/api/exports", { welds: [...chosen] });
    exported = [...chosen].join();
    count();
    const outlines = made.outlines
      ? ` The folder "outlines" has ${counted(made.outlines, "outline")}.`
      : "";
    const rest = made.labelled < made.welds ? " Training leaves out those without labels." : "";
    return [
      `Exported ${counted(made.welds, "weld")}, ${made.labelled} with labels, to `,
      el("code", {}, made.folder),
      `.${rest}${outlines} `,
      el("a", { href: `/api/exports/${made.name}.zip`, download: "" }, "Download as a zip"),
    ];
  }

  async function chooseLabelled() {
    const { labelled } = await api(`/api/matches?${query(wanted)}`);
    for (const id of labelled) chosen.add(id);
    count();
    return labelled.length ? "" : "None of these welds has labels and a recording.";
  }

  // A row that was loaded while its weld ran.
  async function refresh(id) {
    const weld = await api(`/api/welds/${id}`);
    const place = shown.findIndex((one) => one.id === id);
    if (place < 0) return;
    shown[place] = weld;
    body.children[place].replaceWith(row(weld));
  }

  await find().catch((error) => {
    if (error.isPassing) throw error;
    say(said, error);
  });
  const refreshing = action(el("output"), refresh);
  listen((message) => {
    const open = shown.find((weld) => !weld.result);
    if (open && message && message.status.weld?.id !== open.id) refreshing(open.id);
  }, signal);
  const view = el(
    "div.stack",
    {},
    el(
      "section.panel",
      {},
      form(
        action(said, find),
        Object.entries(inputs).map(([name, input]) => field(sentence(name), input)),
        el("button", {}, "Find"),
      ),
    ),
    el(
      "section.panel",
      {},
      el(
        "div.row",
        {},
        button("Choose the labelled", action(said, chooseLabelled)),
        button("Choose none", () => {
          chosen.clear();
          exported = null;
          count();
        }),
        exporting,
        total,
      ),
      said,
      list,
      el("p", {}, more),
    ),
  );
  view.firstScrollTop = left.address === address ? left.scrollTop : 0;
  left = {};
  signal.addEventListener("abort", () => {
    const count = Math.min(Math.max(shown.length, PAGE), MOST_AT_ONCE);
    left = { address, count, scrollTop: view.parentNode?.scrollTop };
  });
  return view;
}
