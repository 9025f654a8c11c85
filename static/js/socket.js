// A websocket that heals by itself, and the indicator that says when one is down.

const FIRST_WAIT = 500;
const LONGEST_WAIT = 15_000;
const SILENCE = 45_000;

const down = new Set();

/**
 * `path` may be a function, asked before each attempt, so that a stream can go on where it stopped.
 * The server must send something, if only a heartbeat, more often than every 45 seconds.
 */
export function connect(path, { onFrame, onOpen = () => {}, onClose = () => {} }) {
  let socket, timer;
  let failures = 0;

  function open() {
    const url = new URL(typeof path === "function" ? path() : path, location.href);
    url.protocol = url.protocol.replace("http", "ws");
    socket = new WebSocket(url);
    socket.onopen = () => {
      report(handle, true);
      onOpen();
    };
    socket.onmessage = (message) => {
      failures = 0;
      after(SILENCE, lose);
      onFrame(JSON.parse(message.data));
    };
    socket.onclose = lose;
    after(SILENCE, lose);
  }

  function lose(event) {
    drop();
    report(handle, false);
    // The jitter keeps a restarted server from meeting every browser at once.
    const longest = Math.min(LONGEST_WAIT, FIRST_WAIT * 2 ** failures++);
    after(longest * (0.5 + Math.random() / 2), open);
    onClose(event?.code);
  }

  function drop() {
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
  }

  function after(delay, next) {
    clearTimeout(timer);
    timer = setTimeout(next, delay);
  }

  const handle = {
    send(frame) {
      if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(frame));
    },
    close() {
      clearTimeout(timer);
      drop();
      report(handle, true);
    },
  };
  open();
  return handle;
}

function report(handle, isUp) {
  if (isUp) down.delete(handle);
  else down.add(handle);
  const indicator = document.getElementById("connection");
  if (!indicator) return;
  const [dot, label] = indicator.children;
  indicator.dataset.state = down.size ? "lost" : "live";
  dot.className = down.size ? "dot dot--busy" : "dot dot--live";
  label.textContent = indicator.title = down.size ? "Reconnecting…" : "Live, connected";
}
