// The keys and the pad.

import { element } from "./dom.js";

// Well inside the 200 ms after which the daemon lets a drive command lapse.
const DRIVE_EVERY_MS = 50;
// In the robot's units of speed.
const ADVANCE = 7;
const TURN = 3;
const WAYS = {
  ArrowUp: "forward",
  KeyW: "forward",
  ArrowDown: "back",
  KeyS: "back",
  ArrowLeft: "left",
  KeyA: "left",
  ArrowRight: "right",
  KeyD: "right",
};

// Calls `drive` with the wheels' speeds while anything is held down, and with zeros when the last is let go.
export function listenToDriver({ drive, stop }) {
  const pad = [...element("pad").children];
  // The way that each key or pointer asks for.
  const held = new Map();

  function send() {
    const ways = new Set(held.values());
    const advance = ADVANCE * (ways.has("forward") - ways.has("back"));
    const turn = TURN * (ways.has("left") - ways.has("right"));
    drive(advance - turn, advance + turn);
    for (const button of pad) button.classList.toggle("down", ways.has(button.dataset.way));
  }

  function press(source, way) {
    held.set(source, way);
    send();
  }

  function release(...sources) {
    if (sources.filter((source) => held.delete(source)).length) send();
  }

  const releaseAll = () => release(...held.keys());

  function stopNow() {
    releaseAll();
    stop();
  }

  function keyDown(event) {
    const isShortcut = event.metaKey || event.ctrlKey || event.altKey;
    const way = event.key === "Enter" ? event.target.dataset?.way : WAYS[event.code];
    if (event.code === "Space") {
      event.preventDefault();
      if (!event.repeat) stopNow();
    } else if (isShortcut) {
      // A shortcut can swallow the key's release.
      releaseAll();
    } else if (way) {
      event.preventDefault();
      if (!event.repeat) press(event.code, way);
    }
  }

  setInterval(() => held.size && send(), DRIVE_EVERY_MS);
  for (const leaving of ["blur", "pagehide", "visibilitychange"]) addEventListener(leaving, releaseAll);
  addEventListener("keydown", keyDown);
  addEventListener("keyup", (event) => {
    // Or the space bar would also click whichever button has the focus, such as Resume.
    if (event.code === "Space") event.preventDefault();
    release(event.code);
  });
  // A menu swallows releases too. A long touch on the pad must not open one.
  addEventListener("contextmenu", (event) => (pad.includes(event.target) ? event.preventDefault() : releaseAll()));
  for (const button of pad) {
    button.onpointerdown = (event) =>
      event.button === 0 && !event.ctrlKey && press(event.pointerId, button.dataset.way);
    button.onpointerup = button.onpointerleave = button.onpointercancel = (event) => release(event.pointerId);
  }
  element("stop").onpointerdown = stopNow;
  // A click that no pointer began is from the keyboard or a screen reader.
  element("stop").onclick = (event) => event.detail === 0 && stopNow();
}
