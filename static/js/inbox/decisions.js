// After a decision the next request opens, and a held or doubled press cannot decide it too.

import { refreshAll } from "../live.js";
import { open, openNext, panel } from "./panel.js";

const GUARD = 700;

const { dataset: page } = document.body;
let lifting;

function guard() {
  clearTimeout(lifting);
  page.guarded = "until the next request is open";
}

function liftGuardSoon() {
  clearTimeout(lifting);
  page.guarded = "briefly";
  lifting = setTimeout(() => delete page.guarded, GUARD);
}

// Buttons that only open a dialog or a form are not held back.
document.addEventListener("click", (event) => {
  if (event.target.closest("#panel [data-decides]")?.type !== "submit") return;
  if (!page.guarded && !panel().querySelector("form.htmx-request [data-decides]")) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  if (page.guarded === "briefly") liftGuardSoon();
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
  document.getElementById("decision")?.reset();
  await ("ticks" in panel().dataset ? open(panel().dataset.path, { replace: true }) : openNext());
  liftGuardSoon();
});

document.addEventListener("htmx:response:error", ({ target }) => {
  if (panel().contains(target)) refreshAll("request");
});
