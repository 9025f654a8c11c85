// The list follows its filters as they are typed, and the address keeps them.

import { refresh } from "../regions.js";

const REFRESH = 5000;

const filters = document.getElementById("session-filters");
const list = document.getElementById("session-list");

function apply(event) {
  event.preventDefault();
  const query = new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));
  history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
  refresh(list);
}

filters.addEventListener("input", apply);
filters.addEventListener("submit", apply);

document.getElementById("show-more").addEventListener("click", ({ currentTarget }) => {
  const more = document.getElementById("more-filters");
  more.hidden = !more.hidden;
  currentTarget.ariaExpanded = String(!more.hidden);
});

// Turns start and end unannounced. The results of a search stay still while they are being read.
setInterval(() => filters.elements.q.value || refresh(list), REFRESH);
