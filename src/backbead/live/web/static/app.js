import { api, el, sentence, setText, words } from "./common.js";
import { connect, listen } from "./feed.js";
import { historyView } from "./history.js";
import { headline, liveView } from "./live.js";
import { partView } from "./part.js";
import { trendsView } from "./trends.js";
import { weldView } from "./weld.js";

const VIEWS = {
  live: liveView,
  history: historyView,
  weld: weldView,
  trends: trendsView,
  part: partView,
};
const [main, glance, marks, trouble] = ["main", "#glance", "#marks", "#trouble"].map((one) =>
  document.querySelector(one),
);
let leaving = new AbortController();

async function route() {
  const [name, parameters] = location.hash.slice(1).split("?");
  const shown = Object.hasOwn(VIEWS, name) ? name : "live";
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  for (const link of document.querySelectorAll("nav > a:not(#glance)")) {
    link.ariaCurrent = link.hash === `#${shown === "weld" ? "history" : shown}` ? "page" : null;
  }
  const view = await VIEWS[shown](
    Object.fromEntries(new URLSearchParams(parameters)),
    signal,
  ).catch((error) => el("output.wrong", {}, error.message));
  if (!signal.aborted) main.replaceChildren(view);
}

// On every view, so that an alarm is seen while labelling too.
function showGlance(message) {
  const status = message?.status;
  const { word, tone } = headline(status);
  setText(glance, status?.weld?.alarm ? "⚠ ALARM" : word);
  glance.className = `tone-${status?.weld?.alarm ? "fault" : tone}`;
  const tags = [status?.simulated && "SIMULATED", status?.replay && "REPLAY"].filter(Boolean);
  if (status && marks.textContent !== tags.join("")) {
    marks.replaceChildren(
      ...tags.map((tag) => el(tag === "REPLAY" ? "span.mark.plain" : "span.mark", {}, tag)),
    );
  }
  if (status) {
    document.title = [status.cell, "backbead monitor"].filter(Boolean).join(" · ");
    setText(document.querySelector("nav b"), status.cell ?? "backbead");
  }
  const outputs = Object.entries(status?.health.outputs ?? {}).map(
    ([name, fault]) => fault && `${name}: ${fault}`,
  );
  const problems = [...(status?.health.problems ?? []), ...outputs].filter(Boolean);
  trouble.hidden = !problems.length;
  setText(trouble, problems.map(sentence).join(" · "));
}

Object.assign(words, await api("/api/words"));
listen(showGlance);
connect();
addEventListener("hashchange", route);
route();
