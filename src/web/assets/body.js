// The robot with its sensors, in its own frame: mm, with x ahead and y to the left.

import { circle, line, svg } from "./dom.js";

// Half the width of a sensor's view as it is drawn, in radians.
const HALF_VIEW = 0.2;

const towards = ([x, y], angle, distance) => [x + distance * Math.cos(angle), y + distance * Math.sin(angle)];

export const isStuck = (status, sensor) => Object.values(status.faulty_sensors).some((set) => set.includes(sensor));

function view({ radius, edges }, { position, axis }, gap) {
  const [close, , far] = edges;
  const angle = Math.atan2(axis[1], axis[0]);
  const toRim = radius - position[0] * axis[0] - position[1] * axis[1];
  const ends = [-HALF_VIEW, HALF_VIEW].map((off) => towards(position, angle + off, toRim + Math.min(gap, far)));
  const kind = gap < close ? "close" : gap < far ? "near" : "clear";
  return line(`view ${kind}`, [position, ...ends]);
}

export function cross([x, y], size) {
  return svg("path", {
    class: "stuck",
    d: `M${x - size},${y - size}l${2 * size},${2 * size}m0,${-2 * size}l${-2 * size},${2 * size}`,
  });
}

export function drawBody(robot, status) {
  const { radius, sensors, ground } = robot;
  const dot = radius / 12;
  const isBelieved = (i) => !status.faulty_sensors.proximity.includes(i);
  const fitted = ground?.sensors.slice(0, status.readings.ground.length) ?? [];
  return [
    ...sensors.flatMap((sensor, i) => (isBelieved(i) ? [view(robot, sensor, status.gaps_mm[i])] : [])),
    circle("body", [0, 0], radius),
    line("nose", [
      [0, radius / 3],
      [radius / 2, 0],
      [0, -radius / 3],
    ]),
    ...sensors.map(({ position }, i) =>
      isStuck(status, i) ? cross(position, 2 * dot) : circle("sensor", position, dot),
    ),
    ...fitted.map((at, i) => circle(status.readings.ground[i] < ground.least ? "floor missing" : "floor", at, dot)),
  ];
}
