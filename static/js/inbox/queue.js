// The list of requests. The server sends each row once, and after that only the order.

import { onPart, watch } from "../live.js";
import { morph } from "../regions.js";
import { parse } from "../requests.js";

const POINTER_REST = 400;
const TYPING_REST = 200;

const list = document.getElementById("rows");
const filters = document.getElementById("filters");
const made = new Map();
let order = null;
let selected = null;
let pointerMoved = -Infinity;
let redraw, searching;

export const rowAt = (path) => list.querySelector(`.row[href="${CSS.escape(path)}"]`);

/** The row after (1) or before (-1) the selected one. With none selected, the first. */
export function neighbour(step) {
  const rows = [...list.querySelectorAll(".row")];
  const at = rows.indexOf(selected && rowAt(selected));
  return at < 0 ? rows[0] : rows[at + step];
}

export function select(path) {
  selected = path;
  draw();
  const row = path && rowAt(path);
  row?.scrollIntoView({ block: "nearest" });
  if (row && list.contains(document.activeElement)) row.focus();
}

function draw() {
  if (order) arrange();
  for (const row of list.querySelectorAll(".row")) {
    row.ariaCurrent = row.getAttribute("href") === selected ? "true" : null;
    const owner = row.querySelector("[data-assignee]:not(.row__mine)");
    if (owner?.dataset.assignee !== list.dataset.person) continue;
    Object.assign(owner, { textContent: "You", className: "row__mine" });
  }
  document.getElementById("no-rows").hidden = Boolean(list.querySelector("li:not(.is-gone)"));
}

function arrange() {
  const wanted = order.map((key) => made.get(key));
  const current = selected && rowAt(selected)?.parentElement;
  // The selected row keeps its place even when it has left the list, so that J and K go on from it.
  current?.classList.toggle("is-gone", !order.includes(current.dataset.key));
  if (current && !order.includes(current.dataset.key)) {
    wanted.splice([...list.children].indexOf(current), 0, current);
  }
  const focused = list.contains(document.activeElement) && document.activeElement.getAttribute("href");
  for (const item of [...list.children]) if (!wanted.includes(item)) item.remove();
  wanted.forEach((item, place) => list.children[place] === item || list.insertBefore(item, list.children[place]));
  if (focused) rowAt(focused)?.focus({ preventScroll: true });
}

function drawWhenStill() {
  clearTimeout(redraw);
  const wait = pointerMoved + POINTER_REST - performance.now();
  if (wait > 0) redraw = setTimeout(drawWhenStill, wait);
  else draw();
}

onPart("queue", (queue) => {
  for (const [key, html] of Object.entries(queue.rows)) {
    made.set(key, document.createRange().createContextualFragment(html).firstElementChild);
  }
  order = queue.order;
  for (const key of made.keys()) if (!order.includes(key)) made.delete(key);
  document.getElementById("more-rows").hidden = !queue.more;
  drawWhenStill();
});

list.addEventListener("pointermove", (event) => {
  if (event.movementX || event.movementY) pointerMoved = performance.now();
});

async function applyFilters() {
  const query = new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));
  history.replaceState(null, "", location.pathname + (query.size ? `?${query}` : ""));
  select(selected);
  watch({ queue: location.search });
  const asked = location.search;
  const response = await fetch(filters.action + asked).catch(() => null);
  const page = response?.ok && parse(await response.text());
  if (!page || asked !== location.search) return;
  for (const id of ["tabs", "active-filters", "no-rows"]) {
    await morph(document.getElementById(id), page.getElementById(id).outerHTML);
  }
  draw();
  return page;
}

/** If only one storm is listed, lists the whole queue again, and gives the path of its first row. */
export async function leaveStorm() {
  if (!filters.elements.storm.value) return undefined;
  filters.elements.storm.value = "";
  return (await applyFilters())?.querySelector("#rows .row")?.getAttribute("href");
}

filters.addEventListener("input", () => {
  clearTimeout(searching);
  searching = setTimeout(applyFilters, TYPING_REST);
});

filters.addEventListener("submit", (event) => {
  event.preventDefault();
  document.activeElement.blur();
  applyFilters();
});

document.getElementById("more-rows").addEventListener("click", ({ currentTarget }) => {
  filters.elements.show.value = list.children.length + Number(currentTarget.dataset.step);
  applyFilters();
});

watch({ queue: location.search });
