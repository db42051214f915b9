// The WebSocket. Listeners get null as soon as its news is not fresh.

const STALE_MS = 700;
const COLUMNS = 240;
const listeners = new Set();
export const columns = [];
// `isRefused` while the monitor answers, and wants a token that this browser lacks.
export const link = { isRefused: false };
let latest = null;
let madeMs = -Infinity;

// Until the view is left, if its `signal` is given.
export function listen(listener, signal) {
  if (signal?.aborted) return;
  listeners.add(listener);
  signal?.addEventListener("abort", () => listeners.delete(listener));
  listener(latest);
}

function tell(message) {
  latest = message;
  for (const listener of listeners) listener(message);
}

export function connect() {
  const socket = new WebSocket(`${location.protocol.replace("http", "ws")}//${location.host}/ws`);
  let offsetMs = Infinity;
  let heardMs = performance.now();
  socket.onopen = () => {
    link.isRefused = false;
    columns.length = 0;
  };
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    heardMs = performance.now();
    // A message that sat in a queue is as old as when it was made. The creep allows for clock drift.
    offsetMs = Math.min(offsetMs + 0.1, heardMs - 1000 * message.status.time_s);
    madeMs = 1000 * message.status.time_s + offsetMs;
    columns.push(...message.columns);
    columns.splice(0, columns.length - COLUMNS);
    if (heardMs - madeMs < STALE_MS) tell(message);
  };
  const watch = setInterval(() => {
    if (latest && performance.now() - madeMs > STALE_MS) tell(null);
    if (performance.now() - heardMs > 4000) again();
  }, 100);
  function again() {
    clearInterval(watch);
    socket.onclose = socket.onmessage = null;
    socket.close();
    tell(null);
    // A socket is never told why it was refused.
    fetch("/health")
      .then(
        (answer) => answer.status,
        () => 0,
      )
      .then((status) => {
        link.isRefused = status === 401;
      });
    setTimeout(connect, 500);
  }
  socket.onclose = again;
}
