import {
  api,
  button,
  choice,
  el,
  field,
  form,
  number,
  query,
  resultBadge,
  simulatedMark,
  stateName,
  table,
  tableRow,
  telling,
  when,
  words,
} from "./common.js";

const PAGE = 50;
const chosen = new Set(); // outlasts a visit to a weld

// A date is a day in the browser's own time zone.
function midnight(date, days) {
  if (!date) return undefined;
  const day = new Date(`${date}T00:00`);
  day.setDate(day.getDate() + days);
  return day.toISOString();
}

export async function historyView(given) {
  const inputs = {
    from: el("input", { type: "date", value: given.from ?? "" }),
    to: el("input", { type: "date", value: given.to ?? "" }),
    result: choice({ "": "any", ...words.results }, given.result),
    part: el("input", { value: given.part ?? "", size: 12 }),
    seam: el("input", { value: given.seam ?? "", size: 12 }),
  };
  const said = el("output");
  const more = button("Show more", () => telling(said, () => load(false)));
  const list = table(
    ["Choose", "Weld", "Started", "Result", "Alarm", "Part", "Seam", "Current", "Voltage", "Truth"],
    [],
  );
  const body = list.querySelector("tbody");
  const exporting = el("button.main", {
    type: "button",
    onclick: () => telling(said, exportChosen),
  });
  let shown = [];
  let wanted;

  function count() {
    exporting.textContent = `Export ${chosen.size} as a campaign`;
    exporting.disabled = !chosen.size;
    body.querySelectorAll("input").forEach((box) => {
      box.checked = chosen.has(Number(box.value));
    });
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
      [el("a", { href: `#weld?id=${weld.id}` }, weld.name), simulatedMark(weld)],
      when(weld.started),
      resultBadge(weld),
      weld.alarm && stateName(weld.alarm),
      weld.part && el("a", { href: `#part?${query({ id: weld.part })}` }, weld.part),
      weld.seam,
      number(weld.current_a, 0, "A"),
      number(weld.voltage_v, 1, "V"),
      weld.labelled && "labelled",
    ]);
  }

  async function load(afresh) {
    if (afresh) {
      const { from, to, ...rest } = Object.fromEntries(
        Object.entries(inputs).map(([name, input]) => [name, input.value.trim()]),
      );
      history.replaceState(null, "", `#history?${query({ from, to, ...rest })}`);
      wanted = { ...rest, since: midnight(from, 0), until: midnight(to, 1), limit: PAGE };
    }
    const welds = await api(
      `/api/welds?${query({ ...wanted, before: !afresh && shown.at(-1).id })}`,
    );
    shown = afresh ? welds : [...shown, ...welds];
    body[afresh ? "replaceChildren" : "append"](...welds.map(row));
    more.hidden = welds.length < PAGE;
    count();
    return shown.length ? "" : "No weld matches.";
  }

  async function exportChosen() {
    const made = await api("/api/exports", { welds: [...chosen] });
    const outlines = made.outlines
      ? ` Its ${made.outlines} outlines are in the folder "outlines".`
      : "";
    const rest = made.labelled < made.welds ? " Training leaves out those without labels." : "";
    return [
      `Exported ${made.welds} welds, ${made.labelled} of them labelled, to `,
      el("code", {}, made.folder),
      `.${rest}${outlines} `,
      el("a", { href: `/api/exports/${made.name}.zip`, download: "" }, "Download as a zip"),
    ];
  }

  await telling(said, () => load(true));
  const chooseLabelled = () => {
    for (const weld of shown) if (weld.labelled && weld.folder) chosen.add(weld.id);
    count();
  };
  return el(
    "div.stack",
    {},
    el(
      "section.panel",
      {},
      form(
        () => telling(said, () => load(true)),
        Object.entries(inputs).map(([name, input]) =>
          field(name[0].toUpperCase() + name.slice(1), input),
        ),
        el("button", {}, "Find"),
      ),
    ),
    el(
      "section.panel",
      {},
      el(
        "div.row",
        {},
        button("Choose the labelled", chooseLabelled),
        button("Choose none", () => {
          chosen.clear();
          count();
        }),
        exporting,
      ),
      said,
      list,
      el("p", {}, more),
    ),
  );
}
