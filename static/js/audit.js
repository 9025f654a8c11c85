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

filters.addEventListener("input", () => {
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
