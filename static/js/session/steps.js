// The timeline's items. The server draws them; this swaps in only those that changed.

import { morph } from "../regions.js";
import { keepingPlace } from "./scrolling.js";

// The last few are always drawn again, since a read may yet be folded into the run before it.
const REDRAWN = 3;

const steps = document.getElementById("steps");
const earlier = document.getElementById("earlier");
const drawnFrom = new WeakMap();

const seqOf = (item) => Number(item.dataset.seq);

/** The first event whose item may still change. */
export function firstUnsettled() {
  const anchors = steps.querySelectorAll(":scope > [data-anchor]");
  const candidates = [anchors[Math.max(0, anchors.length - REDRAWN)], steps.querySelector(":scope > [data-unsettled]")];
  const seqs = candidates.filter(Boolean).map(seqOf);
  return seqs.length ? Math.min(...seqs) : firstShown();
}

export function firstShown() {
  return Number(steps.dataset.start);
}

/** `fresh` stands for the whole log from its start on. */
export async function replaceTail(fresh, asked) {
  const start = Number(fresh.dataset.start);
  const leavesGap = start > asked;
  const kept = new Set([...fresh.children].map((item) => item.id));
  for (const item of [...steps.children]) {
    if (leavesGap || (seqOf(item) >= start && !kept.has(item.id))) item.remove();
  }
  if (leavesGap || start < firstShown()) startAt(start);
  let next = null;
  const changed = [];
  for (const item of [...fresh.children].reverse()) {
    const shown = document.getElementById(item.id);
    if (shown) changed.push([shown, item]);
    else steps.insertBefore(remembered(item), next);
    next = shown ?? item;
  }
  return Promise.all(changed.map(([shown, item]) => update(shown, item)));
}

export function prepend(fresh) {
  if (Number(fresh.dataset.through) !== firstShown() - 1) return;
  keepingPlace(() => {
    steps.prepend(...fresh.children);
    startAt(Number(fresh.dataset.start));
  });
}

/** What was unfolded, selected or focused in an element stays so. */
export async function update(shown, fresh) {
  if (drawnFrom.get(shown) === fresh.outerHTML) return;
  drawnFrom.set(shown, fresh.outerHTML);
  await morph(shown, fresh.outerHTML);
}

function remembered(item) {
  drawnFrom.set(item, item.outerHTML);
  return item;
}

function startAt(seq) {
  steps.dataset.start = seq;
  earlier.hidden = seq <= 1;
}
