// The page's one socket to the console. A frame holds only the parts that changed.

import { refresh } from "./regions.js";
import { connect } from "./socket.js";

const SIGNED_OUT = 4401;
const ACKNOWLEDGE_EVERY = 16;
const REFRESH_EVERY = 30_000;

const handlers = new Map();
const watched = {};
let socket;
let frames = 0;

export function onPart(name, handler) {
  handlers.set(name, [...(handlers.get(name) ?? []), handler]);
}

/** Say which list (`queue`) or which `request` this page shows. */
export function watch(subjects) {
  socket?.send({ watch: Object.assign(watched, subjects) });
}

export function refreshAll(topic) {
  document.querySelectorAll(topic ? `[data-live~="${CSS.escape(topic)}"]` : "[data-live]").forEach(refresh);
}

onPart("topics", (topics) => topics.forEach(refreshAll));
onPart("banners", (html) => {
  const fresh = document.createRange().createContextualFragment(html).firstElementChild;
  const shown = document.getElementById("notices");
  if (fresh.textContent !== shown.textContent) shown.replaceChildren(...fresh.children);
});

if (document.getElementById("connection")) {
  socket = connect("/ws/console", {
    onOpen() {
      frames = 0;
      watch({});
      // Whatever was announced since the page was drawn is lost. A request has a stamp to go by.
      document.querySelectorAll("[data-live]:not([data-live=request])").forEach(refresh);
    },
    onFrame(frame) {
      if (++frames % ACKNOWLEDGE_EVERY === 0) socket.send({ read: frames });
      for (const [name, part] of Object.entries(frame)) handlers.get(name)?.forEach((handle) => handle(part));
    },
    onClose(code) {
      if (code === SIGNED_OUT) location.reload();
    },
  });
  setInterval(refreshAll, REFRESH_EVERY);
  document.addEventListener("done", () => refreshAll());
}
