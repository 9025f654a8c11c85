// After a decision the next request opens, and a held or doubled press cannot decide it too.

import { refreshAll } from "../live.js";
import { dismiss } from "../overlays.js";
import { open, openNext, panel } from "./panel.js";

const GUARD = 700;
const TIME_TO_NOTICE = 1000;
const YES = ["approve", "modify", "answer"];

const { dataset: page } = document.body;
let lifting, noticing;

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
  const button = event.target.closest("#panel [data-decides]");
  if (button?.type !== "submit" && !button?.matches("[data-sends]")) return;
  const isUnread = "hasNews" in panel().dataset && YES.includes(button.value);
  if (!page.guarded && !isUnread && !panel().querySelector("form.htmx-request [data-decides]")) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  if (page.guarded === "briefly") liftGuardSoon();
}, { capture: true });

// A press that was already on its way when a message or a new fact appeared has not read it.
new MutationObserver((changes) => {
  if (changes.every(({ target, oldValue }) => target.dataset.newsKey === oldValue)) return;
  const { dataset } = panel();
  dataset.hasNews = "";
  clearTimeout(noticing);
  noticing = setTimeout(() => delete dataset.hasNews, TIME_TO_NOTICE);
}).observe(document.body, { subtree: true, attributeFilter: ["data-news-key"], attributeOldValue: true });

// A dialog that decides starts from the action bar's comment, and not from its own cancelled one.
document.addEventListener("click", ({ target }) => {
  const dialog = document.getElementById(target.closest("[data-decides][data-opens]")?.dataset.opens);
  const comment = dialog?.querySelector("[name=comment]");
  if (!comment) return;
  comment.value = document.getElementById("comment")?.value ?? "";
  for (const reason of dialog.querySelectorAll("[name=reason]")) reason.checked = false;
});

// An open dialog covers the line that says who has decided or changed the request, so it repeats it.
function repeatNewsInDialog() {
  const dialog = panel().querySelector("dialog[open]");
  const news = [...panel().querySelectorAll("#state [data-news]")].at(-1);
  const shown = dialog?.querySelector("[data-repeated-news]");
  if (!dialog || !news || shown?.textContent === news.textContent) return;
  const banner = Object.assign(document.createElement("div"), { className: "banner banner--warn", role: "alert" });
  banner.dataset.repeatedNews = "";
  banner.append(news.cloneNode(true));
  shown?.remove();
  dialog.querySelector(".form__buttons").before(banner);
}

document.addEventListener("htmx:after:settle", repeatNewsInDialog);

document.addEventListener("decided", async ({ target }) => {
  if (!panel().contains(target)) return;
  guard();
  dismiss("form");
  delete panel().dataset.typed;
  document.getElementById("decision")?.reset();
  await ("ticks" in panel().dataset ? open(panel().dataset.path, { replace: true }) : openNext());
  liftGuardSoon();
});

document.addEventListener("htmx:response:error", ({ target }) => {
  if (panel().contains(target)) refreshAll("request");
});
