// The numbers: progress, speeds, sensors and the link.

import { isStuck } from "./body.js";
import { element, html, length, show } from "./dom.js";

const UNKNOWN = "–";
// A detour shorter than this is not worth a word.
const NO_NEARER_AFTER_S = 5;

function progress({ status, no_nearer_seconds: noNearer }) {
  const { goal, goal_fix: fix, route, lamp } = status;
  const place = route ? `Goal ${route.next} of ${route.goals}` : "Goal";
  if (goal === "none") return "Wandering, with no goal.";
  if (goal === "wall") return "Following walls.";
  const name = goal === "light" ? `${place}, the lamp` : `${place}, at ${goal}`;
  if (status.hold === "arrived") return `${name}: reached.`;
  if (!fix) return `${name}: not in sight.`;
  const away = goal === "light" && lamp ? `${length(lamp.nearest)} to ${length(lamp.furthest)}` : length(fix.distance);
  return `${name}: ${away} away${noNearer >= NO_NEARER_AFTER_S ? `, and no nearer for ${noNearer.toFixed(0)} s` : ""}.`;
}

function showSpeeds({ robot, status, samples }, isCurrent) {
  const pair = (speeds) => (isCurrent && speeds ? speeds.map(Math.round).join(", ") : UNKNOWN);
  const last = samples.at(-1);
  show("wanted", pair(last?.wanted));
  show("acknowledged", pair(last?.acknowledged));
  show("measured", robot.measures_speeds ? pair(last?.measured) : "not sensed");
  show("path", length(status.path_mm));
}

function health(status, sensor, isCurrent) {
  const stuck = Object.keys(status.faulty_sensors).filter((kind) => status.faulty_sensors[kind].includes(sensor));
  if (stuck.length) return `${stuck.join(" and ")} stuck`;
  return isCurrent && status.hold !== "blind" ? "no fault seen" : "unknown";
}

function showSensors({ robot, status }, isCurrent) {
  const { readings, gaps_mm: gaps, faulty_sensors: faulty } = status;
  const current = (value) => (isCurrent ? (value ?? UNKNOWN) : UNKNOWN);
  const rows = robot.sensors.map(({ name, range_mm: range }, i) => {
    const gap = faulty.proximity.includes(i) ? UNKNOWN : `${Math.round(gaps[i])}${gaps[i] >= range ? "+" : ""}`;
    const cells = [
      name,
      ...[gap, readings.proximity?.[i], readings.light?.[i]].map(current),
      health(status, i, isCurrent),
    ];
    return html("tr", { class: isStuck(status, i) ? "faulty" : "" }, ...cells.map((cell) => html("td", {}, cell)));
  });
  element("sensors").replaceChildren(...rows);
  show("robot", `${status.robot}, ${length(2 * robot.radius)} wide`);
  show("doubt", `±${length(Math.ceil(status.pose_doubt_mm))}`);
  show("battery", status.battery ? current(status.battery.shown) : "no gauge");
  show("ground", current(readings.ground.join(", ") || (readings.proximity && "not sensed")));
}

function showProgram(program) {
  element("program").hidden = !program;
  if (!program) return;
  show("answered", program.answered);
  show("missed", program.missed);
  show("late-answers", program.late);
  show("answer-time", program.answered ? `${(program.answer_us / 1000).toFixed(1)} ms` : UNKNOWN);
}

function showLink(status) {
  const { link, timing } = status;
  show("line", `${status.tick_ms} ms at ${status.baud} baud`);
  show("ticks", status.ticks);
  show("overruns", status.overruns);
  show("late", `${timing.late_us} µs`);
  show("busy", `${(timing.busy_us / 1000).toFixed(1)} ms`);
  show("timeouts", link.timeouts);
  show("broken", link.broken + link.refused);
  show("reconnects", link.reconnects);
  show("lost", status.log ? status.log.lost : "no log");
}

export function showReadouts(run, isCurrent) {
  const { controller, program } = run.status;
  show("controller", `${controller.name} ${controller.hash ?? ""}`);
  show("progress", progress(run));
  showSpeeds(run, isCurrent);
  showSensors(run, isCurrent);
  showProgram(program);
  showLink(run.status);
}
