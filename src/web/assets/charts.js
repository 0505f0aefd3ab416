// The wheels' speeds, and the curve of learning.

import { circle, counted, element, label, line, roundNumberFrom, show } from "./dom.js";

const SPEEDS_OVER_S = 10;
// Room for the axes' numbers, in pixels.
const [LEFT, BELOW, AROUND] = [34, 16, 6];
// The learning curve is the median of this many episodes.
const SMOOTHED_OVER = 5;

// Gives the function from values to pixels, and the axes with the ends of each range written on them.
function frame(id, xs, ys, xLabels) {
  const { width, height } = element(id).getBoundingClientRect();
  const along = (value, [low, high], from, to) => from + ((to - from) * (value - low)) / (high - low);
  const at = (x, y) => [along(x, xs, LEFT, width - AROUND), along(y, ys, height - BELOW, AROUND)];
  const axes = [
    line("grid", [at(xs[0], 0), at(xs[1], 0)]),
    ...ys.map((y) => label("number end", [LEFT - 4, at(0, y)[1]], Math.round(y))),
    label("number", [LEFT, height - AROUND], xLabels[0]),
    label("number end", [width - AROUND, height - AROUND], xLabels[1]),
  ];
  return { at, axes };
}

// Splits samples wherever a tick gave no such reading, or did not run, so that no line bridges a gap.
function unbroken(samples, source, tickSeconds) {
  const stretches = [];
  let last = -Infinity;
  for (const sample of samples.filter((sample) => sample[source])) {
    if (sample.seconds - last > 1.9 * tickSeconds) stretches.push([]);
    stretches.at(-1).push(sample);
    last = sample.seconds;
  }
  return stretches;
}

export function drawSpeeds({ robot, status, samples }, now) {
  const top = 1.25 * robot.top_mm_s;
  const { at, axes } = frame("speeds", [now - SPEEDS_OVER_S, now], [-top, top], [`${SPEEDS_OVER_S} s ago`, "now"]);
  const recent = samples.filter((sample) => sample.seconds >= now - SPEEDS_OVER_S);
  const lines = ["measured", "acknowledged"].flatMap((source) =>
    unbroken(recent, source, status.tick_ms / 1000).flatMap((stretch) =>
      ["left", "right"].map((wheel, i) =>
        line(
          `${source} ${wheel}`,
          stretch.map((sample) => at(sample.seconds, sample[source][i])),
        ),
      ),
    ),
  );
  element("speeds").replaceChildren(...axes, ...lines);
}

// An axis that ends at a round number changes seldom.
function roundUp(value, least) {
  return roundNumberFrom(Math.max(value, least), [1, 1.5, 2, 3, 5, 10]);
}

function median(values) {
  const [sorted, middle] = [values.toSorted((a, b) => a - b), (values.length - 1) / 2];
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

function drawEpisodes(episodes) {
  const times = episodes.map((episode) => episode.seconds);
  const [first, last] = [episodes[0]?.number ?? 1, roundUp(episodes.at(-1)?.number ?? 0, 10)];
  const { at, axes } = frame(
    "learned",
    [first, last],
    [0, roundUp(Math.max(...times), 30)],
    [`episode ${first}`, last],
  );
  const smoothed = (i) => median(times.slice(Math.max(0, i + 1 - SMOOTHED_OVER), i + 1));
  return [
    ...axes,
    line(
      "curve",
      episodes.map(({ number }, i) => at(number, smoothed(i))),
    ),
    ...episodes.map(({ number, seconds, reached }) =>
      circle(reached ? "reached" : "timed-out", at(number, seconds), 3),
    ),
  ];
}

function drawFailures(failures, total, now) {
  const end = roundUp(now, 60);
  const { at, axes } = frame("learned", [0, end], [0, roundUp(total, 10)], ["0 s", `${end} s`]);
  const before = total - failures.length;
  const steps = failures.flatMap((time, i) => [at(time, before + i), at(time, before + i + 1)]);
  return [...axes, line("curve", [...(before ? [] : [at(0, 0)]), ...steps, at(now, total)])];
}

function summarise(episodes) {
  if (!episodes.length) return "No episode has ended yet.";
  const reached = episodes.filter((episode) => episode.reached).length;
  const [first, last] = [episodes[0], episodes.at(-1)];
  const took = ({ number, seconds }) => `number ${number} took ${seconds.toFixed(0)} s`;
  const times = first === last ? took(last) : `${took(first)}, and ${took(last)}`;
  return `${reached} of ${counted(episodes.length, "episode")} reached the goal; ${times}.`;
}

export function drawLearning({ status, episodes, failures, failure_count: total }) {
  element("learning").hidden = !(status.learning || episodes.length || total);
  if (element("learning").hidden) return;
  // A robot that wanders or follows walls has no goal to time.
  const hasGoal = episodes.length > 0 || !["none", "wall"].includes(status.goal);
  show("learning-title", hasGoal ? "seconds to the goal; a ring ran out of time" : "failures so far");
  show("learning-note", `${hasGoal ? summarise(episodes) : ""} ${counted(total, "failure")} in all.`);
  element("learned").replaceChildren(
    ...(hasGoal ? drawEpisodes(episodes) : drawFailures(failures, total, status.seconds)),
  );
}
