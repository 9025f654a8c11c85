// Keeps a session's page current. An event is only a cue: the server draws what it means.

import { dismiss, toast } from "../overlays.js";
import { isSignedOut, parse } from "../requests.js";
import { connect } from "../socket.js";
import * as composer from "./composer.js";
import * as draft from "./draft.js";
import * as steps from "./steps.js";

const SHORTEST_GAP = 80;
const FIRST_RECHECK = 400;
const LONGEST_RECHECK = 15_000;
const PARTS = ["session-bar", "session-side", "session-held", "hand-back-next"];

const log = document.getElementById("log");
const earlier = document.querySelector("#earlier button");
const shown = document.getElementById("steps").dataset;
let heard = Number(shown.through);
let isStale = false;
let isBusy = false;
let recheck = FIRST_RECHECK;
let timer;

async function load(query) {
  try {
    const response = await fetch(`${log.dataset.url}?${query}`, { signal: AbortSignal.timeout(30_000) });
    if (isSignedOut(response) || response.status === 404) location.reload();
    return response.ok ? parse(await response.text()) : null;
  } catch {
    return null;
  }
}

/** However many events arrive, one request is under way at a time, and none from a hidden tab. */
async function catchUp() {
  if (isBusy || !isStale || document.hidden) return;
  [isBusy, isStale] = [true, false];
  const from = steps.firstUnsettled();
  const fresh = await load(`from=${from}`);
  try {
    if (fresh) await draw(fresh, from);
  } finally {
    recheckIf(!fresh || isRunning());
    setTimeout(() => {
      isBusy = false;
      catchUp();
    }, SHORTEST_GAP);
  }
}

function draw(fresh, from) {
  const tail = fresh.getElementById("steps");
  const drawing = steps.replaceTail(tail, from);
  draft.drawn(Number(tail.dataset.attemptEnded));
  composer.offer(fresh.getElementById("composer-choices"), { wasAssigned: Boolean(fresh.querySelector("[data-assigned]")) });
  const parts = PARTS.map((id) => [document.getElementById(id), fresh.getElementById(id)])
    .filter((pair) => pair.every(Boolean))
    .map((pair) => steps.update(...pair));
  return Promise.all([drawing, ...parts]);
}

function expire() {
  isStale = true;
  catchUp();
}

const isRunning = () => document.getElementById("session-bar").dataset.status === "running";

// A turn may come to rest just after its last event, and no event tells of that.
function recheckIf(isInDoubt) {
  clearTimeout(timer);
  if (isInDoubt) timer = setTimeout(expire, recheck);
  recheck = Math.min(LONGEST_RECHECK, recheck * 2);
}

async function loadEarlier() {
  if (earlier.disabled || steps.firstShown() <= 1) return;
  earlier.disabled = true;
  const fresh = await load(`through=${steps.firstShown() - 1}`);
  earlier.disabled = false;
  dismiss("earlier steps");
  if (fresh) steps.prepend(fresh.getElementById("steps"));
  else toast("The earlier steps did not load. Try again.", "error", "earlier steps");
}

earlier.addEventListener("click", loadEarlier);
log.addEventListener("scroll", () => log.scrollTop < 200 && log.scrollHeight > 2 * log.clientHeight && loadEarlier());

if (log.dataset.socket) {
  draft.drawn(Number(shown.attemptEnded));
  connect(() => `${log.dataset.socket}?after=${heard}`, {
    onFrame(frame) {
      draft.hear(frame);
      if (!frame.seq) return;
      [heard, recheck] = [frame.seq, FIRST_RECHECK];
      expire();
    },
  });
  document.addEventListener("visibilitychange", catchUp);
  recheckIf(isRunning());
}
