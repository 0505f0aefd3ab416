// The line to the daemon: whether what it tells is current, and getting a stop through it.

// The daemon sends ten frames a second.
const QUIET_MS = 700;
// A stalled connection may never close by itself. A new one may get through, and compares the clocks afresh.
const REPLACE_AFTER_MS = 2000;
// The two computers' clocks may run apart by this share.
const DRIFT = 0.001;

export class Connection {
  // "sending" until the daemon answers, and then "answered".
  stop = null;
  #stopId = 0;
  #socket;
  // When the connection was opened, or last brought a current frame.
  #trustedAt;
  // By our clock: when the newest frame was made, and when the daemon's clock read zero.
  #madeAt = -Infinity;
  #origin;
  #seen = 0;
  #receive;

  constructor(receive) {
    this.#receive = receive;
    this.#open();
    setInterval(() => this.#replaceIfStalled(), 100);
  }

  // Frames that were held up on their way count as old, however recently they came.
  get age() {
    return performance.now() - this.#madeAt;
  }

  get isLive() {
    return this.age < QUIET_MS && this.#socket.readyState === WebSocket.OPEN;
  }

  // `seen` lets the daemon drop a request that would start the wheels long after it was made.
  send(request) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify({ ...request, seen: this.#seen }));
  }

  sendStop() {
    this.stop = "sending";
    this.send({ command: "stop", id: ++this.#stopId });
  }

  #open() {
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}/feed${location.search}`);
    this.#socket = socket;
    this.#trustedAt = performance.now();
    this.#origin = Infinity;
    socket.onopen = () => this.stop === "sending" && this.sendStop();
    socket.onmessage = (event) => this.#take(JSON.parse(event.data));
  }

  #take(message) {
    if (message.status) {
      const clock = message.clock_ms * (1 + DRIFT);
      this.#origin = Math.min(this.#origin, performance.now() - clock);
      this.#madeAt = this.#origin + clock;
      this.#seen = message.status.seconds;
      if (this.isLive) this.#trustedAt = performance.now();
    }
    if (message.id === undefined) this.#receive(message);
    else if (message.id === this.#stopId) this.stop = "answered";
  }

  #replaceIfStalled() {
    const patience = this.#socket.readyState === WebSocket.CLOSED ? QUIET_MS : REPLACE_AFTER_MS;
    if (performance.now() - this.#trustedAt < patience) return;
    this.#socket.onmessage = null;
    this.#socket.close();
    this.#open();
  }
}
