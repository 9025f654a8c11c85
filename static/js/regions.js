// Fetches a region of the page again and morphs it, so that focus, ticks and typing survive.

import { htmx, isSignedOut, parse } from "./requests.js";

const SHORTEST_GAP = 1000;

const stale = new Set();
let isBusy = false;

export function morph(region, html) {
  return htmx.swap({ text: html, target: region, sourceElement: region, swap: "outerMorph" });
}

/** Regions that share a URL share one request, and a hidden tab waits until it is looked at. */
export function refresh(region) {
  stale.add(region.id);
  queueMicrotask(catchUp);
}

async function catchUp() {
  if (isBusy || document.hidden || !stale.size) return;
  isBusy = true;
  const started = performance.now();
  const regions = [...stale].map((id) => document.getElementById(id)).filter(Boolean);
  stale.clear();
  await Promise.all([...Map.groupBy(regions, urlOf)].map(([url, sharing]) => load(url, sharing)));
  // A slow server is asked less often.
  setTimeout(() => {
    isBusy = false;
    catchUp();
  }, Math.max(SHORTEST_GAP, 2 * (performance.now() - started)));
}

function urlOf(region) {
  return region.dataset.liveUrl ?? location.pathname + location.search;
}

async function load(url, regions) {
  const response = await fetch(url, { signal: AbortSignal.timeout(30_000) }).catch(() => null);
  if (response && isSignedOut(response)) return location.reload();
  const html = response?.ok && (await response.text().catch(() => null));
  if (!html) {
    if (!response || response.status >= 429) regions.forEach((region) => stale.add(region.id));
    return;
  }
  const page = parse(html);
  for (const region of regions) {
    const fresh = page.getElementById(region.id);
    if (fresh && region.isConnected && urlOf(region) === url) await morph(region, fresh.outerHTML);
  }
}

// What the viewer has opened or closed stays so.
htmx.registerExtension("keep-open", {
  htmx_before_morph_attr: (_, { attrName }) => attrName !== "open",
});

document.addEventListener("visibilitychange", catchUp);
