// After a decision the next request opens, and a held or doubled press cannot decide it too.

import { refreshAll } from "../live.js";
import { open, openNext, panel } from "./panel.js";

const GUARD = 700;

let guardedUntil = 0;

function guard() {
  guardedUntil = performance.now() + GUARD;
  document.body.dataset.guarded = "";
  setTimeout(() => performance.now() + 1 >= guardedUntil && delete document.body.dataset.guarded, GUARD);
}

document.addEventListener("click", (event) => {
  if (!event.target.closest("#panel [data-decides]")) return;
  if (performance.now() >= guardedUntil && !panel().querySelector("form.htmx-request")) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  guard();
}, { capture: true });

// What was typed in the action bar goes with whichever dialog decides.
document.addEventListener("click", ({ target }) => {
  const dialog = document.getElementById(target.closest("[data-decides][data-opens]")?.dataset.opens);
  const comment = dialog?.querySelector("[name=comment]");
  if (comment) comment.value ||= document.getElementById("comment")?.value ?? "";
});

document.addEventListener("decided", async ({ target }) => {
  if (!panel().contains(target)) return;
  guard();
  delete panel().dataset.typed;
  const isPartOfBatch = panel().querySelector("[data-tick]:not(:checked)");
  document.getElementById("decision")?.reset();
  await (isPartOfBatch ? open(panel().dataset.path, { replace: true }) : openNext());
  guard();
});

document.addEventListener("htmx:response:error", ({ target }) => {
  if (panel().contains(target)) refreshAll("request");
});
