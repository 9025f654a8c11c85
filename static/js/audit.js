// The audit log: filters that apply as they are typed, and rows that open.

import { htmx } from "./requests.js";

const TYPING_PAUSE = 250;

const filters = document.getElementById("filters");
let pending;

function apply() {
  const used = [...new FormData(filters)].filter(([, value]) => value);
  const path = filters.getAttribute("action") + (used.length ? `?${new URLSearchParams(used)}` : "");
  history.replaceState(null, "", path);
  htmx.ajax("GET", path, { source: "#results", target: "#results" });
}

/** The time range and the dates filter the same thing, so the one that was changed last wins. */
function reconcileDates(changed) {
  const { days, since, through } = filters.elements;
  if (changed === days) since.value = through.value = "";
  else if (since.value || through.value) document.getElementById("chosen-dates").selected = true;
  else if (!days.value) days.selectedIndex = 0;
}

filters.addEventListener("input", ({ target }) => {
  reconcileDates(target);
  clearTimeout(pending);
  pending = setTimeout(apply, TYPING_PAUSE);
});

// Enter would otherwise press the form's first button, which exports.
filters.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
});

document.getElementById("content").addEventListener("click", ({ target }) => {
  const toggle = target.closest("button[aria-controls]");
  if (!toggle) return;
  const region = document.getElementById(toggle.getAttribute("aria-controls"));
  region.hidden = !region.hidden;
  toggle.ariaExpanded = String(!region.hidden);
});
