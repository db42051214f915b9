// The one thing that an operator must see.
import { isDefect, number, RESULT_LOOKS, sentence, stateName, why, words } from "./common.js";
import { link } from "./feed.js";

export const idsOf = (weld) =>
  [
    weld.name,
    weld.part && `part ${weld.part}`,
    weld.seam && `seam ${weld.seam}`,
    weld.job != null && `job ${weld.job}`,
  ]
    .filter(Boolean)
    .join(" · ");

// Each indication and broken limit, with where it lies.
export function places(weld) {
  const broken = weld.out_of_limits.map((one) => ({ ...one, state: "out_of_limits" }));
  const found = [...weld.spans.filter((span) => isDefect(span.state)), ...broken];
  return found
    .sort((a, b) => a.start_s - b.start_s)
    .map((one) => {
      const unit = one.start_mm == null ? "s" : "mm";
      const name = one.quantity
        ? `${words.quantities[one.quantity][0]} out of limits`
        : stateName(one.state);
      const clock = one.start_clock ? `, at ${one.start_clock} o'clock` : "";
      return sentence(
        `${name} from ${number(one[`start_${unit}`], 1)} to ${number(one[`end_${unit}`], 1, unit)}${clock}`,
      );
    });
}

const MOST_PLACES = 3;
const faultWord = (fault) => (fault.includes("lost") ? "SOURCE LOST" : "NOT JUDGING");

function resultHeadline({ last, mode, fault, may_be_another_part }) {
  if (last.result === "ok" && may_be_another_part)
    return { word: "WAITING", tone: "off", detail: `The last weld was OK: ${idsOf(last)}` };
  const [sign, tone] = RESULT_LOOKS[last.result];
  const found = last.result === "not_ok" ? places(last) : [];
  const more = found.length > MOST_PLACES && `and ${found.length - MOST_PLACES} more`;
  const cause = !found.length && last.result !== "ok" && last.why[0];
  const aside = fault ? `${faultWord(fault)}: ${fault}` : mode === "ended" && "REPLAY ENDED";
  const lines = [idsOf(last), ...found.slice(0, MOST_PLACES), more, cause, aside];
  return {
    word: `${sign} ${words.results[last.result]}`,
    tone,
    detail: lines.filter(Boolean).join("\n"),
  };
}

// Under an alarm nothing is green, even if the weld has recovered.
export function headline(status) {
  const shown = stateHeadline(status);
  if (!status?.weld?.alarm || status.fault || isDefect(status.now.state)) return shown;
  const isJudged = status.now.reason !== "not_judged";
  return {
    word: "⚠ ALARM",
    tone: "bad",
    detail: isJudged ? `Now: ${stateName(status.now.state)}` : "",
  };
}

function stateHeadline(status) {
  if (!status && link.isRefused)
    return {
      word: "NO ACCESS",
      tone: "fault",
      detail: "The monitor runs. Open the address with the token that it has printed.",
    };
  if (!status)
    return {
      word: "NO CONNECTION",
      tone: "fault",
      detail: "The monitor does not answer. Nothing here is current.",
    };
  const { now, mode } = status;
  if (isDefect(now.state)) {
    const tone = now.state === "incomplete" ? "thin" : "bad";
    return { word: `✕ ${stateName(now.state).toUpperCase()}`, tone, detail: status.fault ?? "" };
  }
  // Under a fault, only a rejection stays in front.
  if (
    status.is_waiting_for_ack &&
    !status.weld &&
    (!status.fault || status.last.result === "not_ok")
  )
    return resultHeadline(status);
  if (mode === "fault")
    return {
      word: faultWord(status.fault),
      tone: "fault",
      detail: sentence(status.fault),
    };
  if (mode === "ended")
    return { word: "REPLAY ENDED", tone: "off", detail: "Its welds are in the history." };
  if (mode === "waiting") return { word: "WAITING", tone: "off", detail: "for an arc" };
  if (now.state === "complete")
    return {
      word: "✓ COMPLETE",
      tone: "good",
      detail: status.basis === "similarity" ? "like the good training welds" : "",
    };
  if (now.reason === "no_arc")
    return { word: "NO ARC", tone: "off", detail: "The weld is still open." };
  if (now.reason === "not_judged")
    return { word: "WELDING", tone: "off", detail: sentence(why(now)) };
  return { word: "? UNDECIDED", tone: "doubt", detail: sentence(why(now)) };
}
