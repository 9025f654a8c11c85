// The open spot check: tells colleagues that it is taken, and guards it against a doubled key.

import { onPart, refreshAll } from "./live.js";

const GUARD = 700;
const REPEAT_VIEWING = 20_000;

const panel = document.getElementById("panel");
const { dataset: page } = document.body;

function noteViewing() {
  if (document.hidden) return;
  const headers = { "X-CSRFToken": document.querySelector("meta[name=csrf-token]").content };
  fetch(panel.dataset.viewingUrl, { method: "POST", headers }).catch(() => {});
}

/** Nothing of an erased call may stay on screen. */
async function leaveIfGone() {
  const response = await fetch(`${location.pathname}?part=live`, { method: "HEAD" }).catch(() => null);
  if (response?.status !== 404) return;
  panel.replaceChildren();
  location.replace(panel.dataset.list);
}

if (panel) {
  // The second press of a doubled key arrives on the next check's page.
  page.guarded = "briefly";
  setTimeout(() => delete page.guarded, GUARD);
  panel.addEventListener("click", (event) => {
    const button = event.target.closest("[data-decides]");
    if (button?.type === "submit" && page.guarded) event.preventDefault();
    if (button?.dataset.opens) panel.querySelector("#wrong [name=comment]").value = document.getElementById("comment").value;
  });
  panel.addEventListener("htmx:response:error", () => refreshAll("spot-checks"));
  onPart("topics", (topics) => topics.includes("spot-checks") && leaveIfGone());
  document.querySelector(".row[aria-current]")?.scrollIntoView({ block: "nearest" });
  if (panel.dataset.viewingUrl) {
    noteViewing();
    setInterval(noteViewing, REPEAT_VIEWING);
  }
}
