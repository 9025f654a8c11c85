// The list follows its filters as they are typed, and the address keeps them.

import { refresh } from "../regions.js";

const filters = document.getElementById("session-filters");

function apply(event) {
  event.preventDefault();
  const query = new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));
  history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
  refresh(document.getElementById("session-list"));
}

filters.addEventListener("input", apply);
filters.addEventListener("submit", apply);
