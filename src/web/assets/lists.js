// The last decisions and the events, newest first.

import { element, html, sentence } from "./dom.js";

// A rule can change at every tick, which nobody can read.
const DECISIONS_EVERY_MS = 1000;

const shown = { decisions: "", events: "", decisionsAt: -Infinity };

// A list is rebuilt only when it changes, so that its text can be selected.
function showList(id, entries, item) {
  const content = JSON.stringify(entries);
  if (content !== shown[id]) element(id).replaceChildren(...entries.toReversed().map(item));
  shown[id] = content;
}

const time = (seconds) => html("time", {}, `${seconds.toFixed(1)} s`);

export function showDecisions({ status, decisions }, isCurrent) {
  const isDeciding = isCurrent && status.state === "driving";
  if (isDeciding && performance.now() < shown.decisionsAt + DECISIONS_EVERY_MS) return;
  shown.decisionsAt = performance.now();
  showList("decisions", decisions, ({ seconds, text, input }) => {
    const words = sentence(text.replace("->", "→").replaceAll(" > ", " › "));
    return html("li", {}, time(seconds), " ", words, input ? html("small", {}, `Saw: ${input}`) : "");
  });
}

export function showEvents({ events }) {
  showList("events", [...events.values()], ({ seconds, last_seconds: last, count, kind, text }) => {
    const repeats = count > 1 ? html("small", {}, `${count} like this, the last at ${last.toFixed(1)} s`) : "";
    return html("li", {}, time(seconds), " ", html("b", {}, kind), ` ${text}`, repeats);
  });
}
