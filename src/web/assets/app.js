// Joins the connection, the controls and the views.

import { drawLearning, drawSpeeds } from "./charts.js";
import { Connection } from "./connection.js";
import { element, showOrHide } from "./dom.js";
import { listenToDriver } from "./driving.js";
import { refuse, showHeadline } from "./headline.js";
import { showDecisions, showEvents } from "./lists.js";
import { drawMap, pointAt, showKey } from "./map.js";
import { showReadouts } from "./readouts.js";
import { Run } from "./run.js";

// A lack of frames must show too, so the page is drawn by the clock.
const DRAW_EVERY_MS = 100;

let run;
const connection = new Connection(receive);

const isLive = () => connection.isLive && Boolean(run?.status) && !run.ending && !run.isHung;

function receive(message) {
  if (message.error) {
    refuse(message.error);
  } else if (message.robot) {
    run = new Run(message.robot);
    showKey(message.robot);
  } else {
    run.take(message);
    // The robot has been set going again since the stop.
    if (connection.stop === "answered" && !message.status.hold) connection.stop = null;
  }
}

function draw() {
  showHeadline(run, isLive(), connection.stop);
  const isCurrent = isLive() && !run.isRobotSilent;
  document.body.dataset.stale = isCurrent ? "" : isLive() ? "robot" : "all";
  if (!run?.status || document.hidden) return;
  const sinceStatus = run.ending ? 0 : run.status_age + connection.age / 1000;
  const age = `No readings for ${(sinceStatus + run.status.silent_seconds).toFixed(0)} s`;
  showOrHide("age", !isCurrent && (run.ending ? "As the run ended" : age));
  showReadouts(run, isCurrent);
  showDecisions(run, isCurrent);
  showEvents(run);
  drawMap(run);
  drawSpeeds(run, run.status.seconds + sinceStatus);
  drawLearning(run);
}

function ask(request) {
  if (isLive()) connection.send(request);
  else refuse(run?.ending ? "the run has ended" : "that was not sent, as there is no data from the daemon");
}

listenToDriver({
  drive(left, right) {
    const request = { command: "drive", left, right };
    // Letting go is always worth sending.
    if (left || right) ask(request);
    else connection.send(request);
  },
  stop() {
    connection.sendStop();
    draw();
  },
});
element("resume").onclick = () => ask({ command: "resume" });
element("lamp").onclick = () => ask({ command: "goal", goal: "light" });
element("wander").onclick = () => ask({ command: "goal", goal: "none" });
element("map").onclick = (event) => ask({ command: "goal", goal: pointAt(event)?.map(Math.round).join() });
setInterval(draw, DRAW_EVERY_MS);
