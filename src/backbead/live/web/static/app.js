import { api, el, sentence, setText, words } from "./common.js";
import { connect, listen } from "./feed.js";
import { clearErrors } from "./forms.js";
import { headline } from "./headline.js";
import { historyView } from "./history.js";
import { liveView } from "./live.js";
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

// What could not be loaded is tried again until it can.
async function persisting(load, signal) {
  while (!signal?.aborted) {
    try {
      return await load();
    } catch (error) {
      if (!signal?.aborted) main.replaceChildren(el("output.wrong", {}, error.message));
      if (!error.isPassing) return null;
      await new Promise((resume) => setTimeout(resume, 1000));
    }
  }
}

async function route() {
  const [name, parameters] = location.hash.slice(1).split("?");
  const shown = Object.hasOwn(VIEWS, name) ? name : "live";
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  for (const link of document.querySelectorAll("nav > a:not(#glance)")) {
    link.ariaCurrent = link.hash === `#${shown === "weld" ? "history" : shown}` ? "page" : null;
  }
  const given = Object.fromEntries(new URLSearchParams(parameters));
  const view = await persisting(() => VIEWS[shown](given, signal, route), signal);
  if (signal.aborted || !view) return;
  main.replaceChildren(view);
  main.scrollTop = view.firstScrollTop ?? 0;
}

let wasConnected = false;

// On every view, so that an alarm is seen while labelling too.
function showGlance(message) {
  const status = message?.status;
  if (status && !wasConnected) clearErrors(main, "passing");
  wasConnected = Boolean(status);
  const { word, tone } = headline(status);
  // Above another part's record, a bare OK would seem to be that part's.
  const isResult = Object.values(words.results).some((one) => word.endsWith(one)) && !status?.weld;
  const shown = isResult ? [`Last weld ${word}`, tone === "good" ? "off" : tone] : [word, tone];
  const [text, look] = status?.weld?.alarm ? ["⚠ ALARM", "fault"] : shown;
  setText(glance, text);
  glance.className = `tone-${look}`;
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

Object.assign(words, await persisting(() => api("/api/words")));
listen(showGlance);
connect();
addEventListener("hashchange", route);
route();
