// The state, its cause, and the notices: all that someone with a finger over Stop must know.

import { element, sentence, show, showOrHide } from "./dom.js";

const REFUSAL_MS = 4000;
const NO_STOP = "If the robot is moving, pick it up or switch it off.";

let refusalTimer;

export function refuse(text) {
  showOrHide("refusal", `${sentence(text)}.`);
  clearTimeout(refusalTimer);
  refusalTimer = setTimeout(() => showOrHide("refusal", null), REFUSAL_MS);
}

// Gives the state's name, its tone, and a sentence about it.
function describe(run, isLive) {
  if (!run?.status) return ["connecting", "bad", "Waiting for the daemon."];
  const { status, ending } = run;
  if (ending) return [ending.outcome, ending.tone, `The run has ended: ${ending.text}.`];
  if (!isLive)
    return ["no data", "bad", "The daemon is frozen, has gone, or cannot be reached. What the robot does is unknown."];
  if (status.cause) {
    const tone = status.hold === "arrived" ? "good" : "wary";
    return [status.hold === "arrived" ? "arrived" : status.state, tone, `${sentence(status.cause)}; ${status.cure}.`];
  }
  if (status.state === "ending") return [status.state, "wary", "The run is over, and is trying to stop the robot."];
  if (status.state === "recovering")
    return [status.state, "wary", "The robot's replies are missing, so it is told to stop."];
  const what = status.blocked ? "The bumper is blocking this motion." : `${status.seconds.toFixed(0)} s into the run.`;
  return [status.state, status.state === "manual" ? "plain" : "good", what];
}

// Gives what came of the last press of Stop, and its tone.
function receipt(run, isLive, stop) {
  if (!stop) return [];
  const isStopped = run?.status?.wheels === "stopped";
  if (run?.ending && isStopped) return ["The run has ended, and the robot has acknowledged a stop.", "good"];
  if (stop === "sending" && !isLive) {
    return [`Stop has not got through. It is sent again as soon as the daemon can be reached. ${NO_STOP}`, "bad"];
  }
  if (!isLive) return [];
  if (stop === "sending") return ["Stop is sent, and not yet acknowledged.", "wary"];
  if (isStopped) return ["Stop got through: the robot has acknowledged it.", "good"];
  return ["Stop reached the daemon, but the robot has not acknowledged it.", "wary"];
}

function diskTrouble({ log, save }) {
  const failing = [
    log?.error && `Logging has stopped: ${log.error}.`,
    save?.error && `The learning cannot be saved: ${save.error}.`,
  ];
  return failing.filter(Boolean).join(" ");
}

export function showHeadline(run, isLive, stop) {
  const warning = run?.status?.warning;
  const [state, tone, cause] = describe(run, isLive);
  show("state", warning && isLive ? "may be moving" : state);
  element("state").dataset.tone = warning ? "bad" : tone;
  document.title = `${element("state").textContent} · khepera`;
  show("cause", cause);
  showOrHide("alarm", warning && `${sentence(warning)}.`);
  showOrHide("disk", run?.status && diskTrouble(run.status));
  const [receiptText, receiptTone] = receipt(run, isLive, stop);
  showOrHide("receipt", receiptText);
  element("receipt").dataset.tone = receiptTone;
  element("resume").disabled = !isLive || run.status.state !== "held";
}
