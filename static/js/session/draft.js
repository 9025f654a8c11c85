// The reply that is being streamed. It belongs to one attempt, named by the `seq` before it.

const ENDS_AN_ATTEMPT = ["agent.replied", "model.failed", "turn.finished"];
// As in stored text, a character that reorders what follows it is named rather than obeyed.
const REORDERING = /[\u202a-\u202e\u2066-\u2069]/g;

const draft = document.getElementById("draft");
const streams = Object.fromEntries(
  [...draft.querySelectorAll("[data-streams]")].map((element) => [`${element.dataset.streams}.delta`, { element, length: 0 }]),
);
let attempt = -1;
let ended = 0;
let storedAs = 0;

export function hear(frame) {
  if (frame.type in streams) return add(streams[frame.type], frame.data);
  if (!ENDS_AN_ATTEMPT.includes(frame.type) || frame.seq <= attempt) return;
  ended = Math.max(ended, frame.seq);
  // A stored reply takes the draft's place when it is drawn, so that nothing flickers.
  if (frame.type === "agent.replied") storedAs = frame.seq;
  else if (!storedAs) clear();
}

/** The timeline now shows the log, in which the last attempt to end did so at `attemptEnded`. */
export function drawn(attemptEnded) {
  ended = Math.max(ended, attemptEnded);
  if (attempt < attemptEnded) clear();
}

function add(stream, { text, after, offset }) {
  if (after < ended || after < attempt) return;
  // A worker that took over from a dead one starts the same attempt again.
  if (after > attempt || offset < stream.length) clear();
  attempt = after;
  const missed = offset > stream.length ? "… " : "";
  const named = text.replace(REORDERING, (found) => `[U+${found.charCodeAt(0).toString(16).toUpperCase()}]`);
  stream.element.append(missed + named);
  stream.length = offset + [...text].length;
  draft.hidden = false;
}

function clear() {
  draft.hidden = true;
  storedAs = 0;
  for (const stream of Object.values(streams)) {
    stream.element.replaceChildren();
    stream.length = 0;
  }
}
