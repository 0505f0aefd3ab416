// The map, with its key and its scale. Shapes are in mm, with y up.

import { cross, drawBody } from "./body.js";
import { circle, element, html, label, length, line, roundNumberFrom, show, svg } from "./dom.js";

const MARGIN_PX = 8;
const SHORTEST_SCALE_PX = 40;
const WAYPOINT_PX = 9;

// Each entry's words, its swatch, and whether the run has any such thing.
const KEY = [
  ["robot, by odometry", () => circle("body", [8, 8], 6)],
  ["its doubt", () => circle("doubt", [8, 8], 7)],
  [
    "path",
    () =>
      line("trail", [
        [0, 8],
        [16, 8],
      ]),
  ],
  ["sensed", () => circle("sensed", [8, 8], 1)],
  ["goal", () => circle("goal", [8, 8], 5)],
  ["stuck sensor", () => cross([8, 8], 4)],
  ["true robot", () => circle("true-robot", [8, 8], 6), (robot) => robot.world],
  ["true obstacle", () => circle("obstacle", [8, 8], 6), (robot) => robot.world],
  ["lamp", () => circle("lamp", [8, 8], 5), (robot) => robot.world?.lamp],
];

// From the odometry frame to the map's pixels, as last drawn.
let toPixels;

const poseMatrix = ({ position, heading }) => new DOMMatrix().translate(...position).rotate((heading * 180) / Math.PI);
const within = (matrix, shapes) => svg("g", { transform: matrix }, ...shapes);

function apply(matrix, [x, y]) {
  const point = matrix.transformPoint({ x, y });
  return [point.x, point.y];
}

export const pointAt = (event) => toPixels && apply(toPixels.inverse(), [event.offsetX, event.offsetY]);

export function showKey(robot) {
  const entries = KEY.filter(([, , isThere]) => !isThere || isThere(robot));
  const item = ([words, swatch]) => html("li", {}, svg("svg", { viewBox: "0 0 16 16" }, swatch()), words);
  element("key").replaceChildren(...entries.map(item));
}

// The lowest and the highest x and y to show, in whole steps so that the view does not creep under the pointer.
function bounds({ robot, status, trail, waypoints }, toScene) {
  const { world, radius } = robot;
  const goals = waypoints.filter(Boolean).map((point) => apply(toScene, point));
  const believed = () => [[0, 0], status.pose.position, ...trail, status.goal_fix?.position ?? [0, 0]];
  const [shown, step] = world ? [[[0, 0], world.size], radius] : [believed(), 6 * radius];
  return [0, 1].map((axis) => {
    const steps = [...shown, ...goals].map((point) => point[axis] / step);
    return [Math.floor(Math.min(...steps) - 0.5) * step, Math.ceil(Math.max(...steps) + 0.5) * step];
  });
}

function drawGrid([xs, ys], spacing) {
  const lines = ([low, high], path) => {
    const first = Math.ceil(low / spacing);
    return Array.from({ length: Math.floor(high / spacing) - first + 1 }, (_, i) => path((first + i) * spacing));
  };
  const d = [...lines(xs, (x) => `M${x},${ys[0]}V${ys[1]}`), ...lines(ys, (y) => `M${xs[0]},${y}H${xs[1]}`)].join("");
  return svg("path", { class: "grid", d });
}

function drawWorld({ world, radius }, truth) {
  const [width, height] = world.size;
  return [
    svg("rect", { class: world.walled ? "walls" : "table", width, height }),
    ...world.polygons.map((points) => svg("polygon", { class: "obstacle", points: points.join(" ") })),
    ...[...world.discs, ...truth.movers].map((disc) => circle("obstacle", disc.centre, disc.radius)),
    ...(world.lamp ? [circle("lamp", world.lamp.at, radius / 3)] : []),
  ];
}

function drawBeliefs({ robot, status, trail, obstacles }, pixelsPerMm) {
  const { pose, goal_fix: goal } = status;
  return [
    svg("path", { class: "sensed", d: obstacles.map((point) => `M${point}h0`).join("") }),
    line("trail", trail),
    // The rim may be anywhere within this.
    circle("doubt", pose.position, robot.radius + status.pose_doubt_mm),
    ...(goal
      ? [line("heading-for", [pose.position, goal.position]), circle("goal", goal.position, 5 / pixelsPerMm)]
      : []),
    within(poseMatrix(pose), drawBody(robot, status)),
  ];
}

// In pixels, so that their numbers stay upright.
function drawWaypoints({ status, waypoints }) {
  if (!status.route) return [];
  return waypoints.flatMap((point, i) => {
    if (!point) return [];
    const at = apply(toPixels, point);
    const kind = i + 1 === status.route.next ? "waypoint next" : "waypoint";
    return [svg("g", { class: kind }, circle("", at, WAYPOINT_PX), label("", at, i + 1))];
  });
}

export function drawMap(run) {
  const { robot, truth } = run;
  const { width, height } = element("map").getBoundingClientRect();
  // A known world is shown upright, so the odometry frame is turned to its start pose.
  const toScene = robot.world ? poseMatrix(robot.world.starts[0]) : new DOMMatrix();
  const [xs, ys] = bounds(run, toScene);
  const fit = (pixels, [low, high]) => Math.max(pixels - 2 * MARGIN_PX, 1) / (high - low);
  const scale = Math.min(fit(width, xs), fit(height, ys));
  const centre = [xs, ys].map(([low, high]) => -(low + high) / 2);
  const view = new DOMMatrix()
    .translate(width / 2, height / 2)
    .scale(scale, -scale)
    .translate(...centre);
  toPixels = view.multiply(toScene);

  const spacing = roundNumberFrom(SHORTEST_SCALE_PX / scale, [1, 2, 5, 10]);
  show("scale", length(spacing));
  element("scale").style.width = `${spacing * scale}px`;

  const outline = [
    circle("true-robot", [0, 0], robot.radius),
    line("true-robot", [
      [0, 0],
      [robot.radius, 0],
    ]),
  ];
  element("scene").replaceChildren(
    within(view, [drawGrid([xs, ys], spacing), ...(truth ? drawWorld(robot, truth) : [])]),
    within(toPixels, drawBeliefs(run, scale)),
    truth ? within(view.multiply(poseMatrix(truth.pose)), outline) : "",
    ...drawWaypoints(run),
  );
}
