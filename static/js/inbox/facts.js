// Has the tool look its facts up again: after the panel has opened, when the session moves on,
// when the tab is looked at again, and on demand. The panel never waits for it.

import { refreshAll } from "../live.js";
import { panel } from "./panel.js";

const SKIMMING = 150; // a request that J or K passes over sooner is not looked up
const PATIENCE = 30_000;

const lookedUpAt = new WeakMap(); // for each panel, how far its log had come
let waiting;

const state = () => document.getElementById("state")?.dataset ?? {};

async function lookUp(given = {}) {
  const [asked, { refreshUrl, log }] = [panel(), state()];
  if (!refreshUrl || "refreshing" in asked.dataset || document.hidden) return;
  lookedUpAt.set(asked, log);
  asked.dataset.refreshing = "";
  const note = asked.querySelector("#not-refreshed");
  try {
    const body = new URLSearchParams({ ...given, csrfmiddlewaretoken: document.querySelector("meta[name=csrf-token]").content });
    const response = await fetch(refreshUrl, { method: "POST", body, signal: AbortSignal.timeout(PATIENCE) });
    if (!response.ok || response.redirected) throw new Error();
    note.replaceChildren(document.createRange().createContextualFragment(await response.text()));
  } catch {
    note.replaceChildren(Object.assign(document.createElement("b"), { textContent: "The facts could not be looked up again." }));
  }
  delete asked.dataset.refreshing;
  if (!asked.isConnected) return;
  refreshAll("request");
  catchUp();
}

function catchUp() {
  if (lookedUpAt.get(panel()) === state().log) return;
  clearTimeout(waiting);
  waiting = setTimeout(lookUp, SKIMMING);
}

document.addEventListener("htmx:after:settle", catchUp);
document.addEventListener("visibilitychange", () => lookUp());
document.addEventListener("click", ({ target }) => target.closest("[data-refreshes]") && lookUp({ on_demand: "yes" }));
catchUp();
