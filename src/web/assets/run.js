// What the page knows of a run, gathered from the daemon's messages.

// How many of each stream's newest items are kept.
const KEPT = { trail: 4000, obstacles: 4000, samples: 1000, decisions: 6, episodes: 2000, failures: 2000 };
const EVENTS_KEPT = 200;
// A poor line loses single replies, and the display should not flicker for those.
const PATIENCE_S = 0.5;

export class Run {
  events = new Map();

  constructor(robot) {
    this.robot = robot;
    for (const stream of Object.keys(KEPT)) this[stream] = [];
  }

  take({ streams, events, ...latest }) {
    Object.assign(this, latest);
    for (const [stream, kept] of Object.entries(KEPT)) this[stream] = this[stream].concat(streams[stream]).slice(-kept);
    // An event comes again whenever a repeat has been folded into it.
    for (const event of events) this.events.set(event.number, event);
    this.events = new Map([...this.events].slice(-EVENTS_KEPT));
  }

  #isLong(seconds) {
    return seconds > PATIENCE_S + this.status.tick_ms / 1000;
  }

  // The daemon sends frames, but its loop has stopped. Opening a port takes long, and is no such case.
  get isHung() {
    return this.#isLong(this.status_age) && this.status.state !== "reconnecting";
  }

  get isRobotSilent() {
    return this.#isLong(this.status.silent_seconds) || this.status.state === "reconnecting";
  }
}
