// Opens requests beside the list, and keeps the open one honest about what has happened to it.

import { setTitle } from "../desk.js";
import { onPart, refreshAll, watch } from "../live.js";
import { dismiss, toast } from "../overlays.js";
import { htmx, isSignedOut } from "../requests.js";
import { leaveStorm, neighbour, select } from "./queue.js";

const AGREEMENT_LASTS = 1000;

const inbox = document.getElementById("filters").getAttribute("action");
const isWide = matchMedia("(min-width: 961px)");
const drafts = new Map();
let loading, latest;
let agreedAt = -Infinity;

export const panel = () => document.getElementById("panel");

const mayLeave = () => !panel().dataset.typed || confirm("Leave this request, and lose what you typed?");

export async function open(path, { replace = false } = {}) {
  const before = panel().dataset.path;
  if (!mayLeave()) {
    if (location.pathname !== before) history.pushState(null, "", before + location.search); // after Back
    return;
  }
  drafts.set(before, panel().querySelector("#comment")?.value ?? "");
  loading?.abort();
  const { signal } = (loading = new AbortController());
  // Until the new one is here, no key may decide the one that the list no longer points at.
  panel().inert = true;
  select(path);
  try {
    const response = await fetch(`${path}?part=panel`, { signal });
    if (isSignedOut(response)) return location.reload();
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    const text = await response.text();
    history[replace ? "replaceState" : "pushState"](null, "", path + location.search);
    await htmx.swap({ text, target: panel(), sourceElement: document.body, swap: "outerHTML" });
    settle();
    dismiss("opening");
    dismiss("form");
  } catch (error) {
    if (signal.aborted) return;
    panel().inert = false;
    select(before);
    toast(`That request could not be opened (${error.message}). Try again.`, "error", "opening");
  }
}

/** With none left, the decided one stays, and its reader sees the agent go on. */
export async function openNext() {
  const path = (neighbour(1) ?? neighbour(-1))?.getAttribute("href") ?? (await leaveStorm());
  return open(path ?? panel().dataset.path, { replace: !path });
}

function settle() {
  const { path, request, title } = panel().dataset;
  select(path);
  setTitle(`${title} · agentconsole`);
  watch({ request: request ?? null });
  if (latest) heed(latest); // it may have come while the panel was loading, and is not sent again
  const comment = panel().querySelector("#comment");
  if (comment) comment.value ||= drafts.get(path) ?? "";
  if (document.activeElement === document.body) panel().querySelector(".pane__body")?.focus();
}

function heed({ id, stamp, revision, is_open: isOpen, is_gone: isGone }) {
  const shown = panel().dataset;
  if (id !== shown.request || panel().inert) return;
  if (isGone) return leaveGoneRequest();
  if (!isOpen || revision > Number(shown.revision)) {
    panel().querySelectorAll("[data-decides]").forEach((button) => (button.disabled = true));
  }
  if (stamp !== document.getElementById("standing").dataset.stamp) refreshAll("request");
}

/** Nothing of an erased request may stay on screen, even if the next page fails to load. */
function leaveGoneRequest() {
  const { dataset } = panel();
  panel().replaceChildren();
  for (const name of ["request", "typed"]) delete dataset[name];
  drafts.delete(dataset.path);
  setTitle("Inbox · agentconsole");
  toast("That request was erased, or is no longer yours to see.", "error");
  open(inbox, { replace: true });
}

onPart("request", (news) => heed((latest = news)));

document.addEventListener("click", (event) => {
  if (event.target.closest("[data-next]")) return openNext();
  const stepper = event.target.closest("[data-step-by]");
  const link = stepper ? neighbour(Number(stepper.dataset.stepBy)) : event.target.closest("#rows a.row, a[data-panel]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  open(link.getAttribute("href"), { replace: Boolean(stepper) });
});

// Links ask here, since phones ignore `beforeunload`. This is on the window, to hear a click last.
addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([target], [download], [href^='#'])");
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (mayLeave()) agreedAt = performance.now();
  else event.preventDefault();
});

addEventListener("beforeunload", (event) => {
  if (panel().dataset.typed && performance.now() - agreedAt > AGREEMENT_LASTS) event.preventDefault();
});

addEventListener("popstate", () => {
  if (location.pathname !== panel().dataset.path) open(location.pathname, { replace: true });
});

settle();
const first = neighbour(1);
if (panel().dataset.path === inbox && isWide.matches && first) open(first.getAttribute("href"), { replace: true });
