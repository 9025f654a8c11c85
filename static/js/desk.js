// What follows a person from page to page: the counts, their availability and their notices.

import { onPart, refreshAll } from "./live.js";
import { toast } from "./overlays.js";
import { prefer, prefers } from "./preferences.js";

const QUIET_BETWEEN_SOUNDS = 3000;

let waiting = "";
let newest;
let lastSound = -Infinity;

export function setTitle(title) {
  document.title = (waiting ? `(${waiting}) ` : "") + title.replace(/^\(\d+\+?\) /, "");
}

onPart("counts", (counts) => {
  for (const each of document.querySelectorAll("[data-count]")) each.textContent = counts[each.dataset.count];
  waiting = counts.waiting === "0" ? "" : counts.waiting;
  setTitle(document.title);
});

onPart("available", (isAvailable) => {
  document.documentElement.dataset.available = isAvailable;
  for (const each of document.querySelectorAll("[data-when-available]")) {
    each.hidden = each.dataset.whenAvailable !== String(isAvailable);
  }
});

onPart("notices", (notices) => {
  refreshAll("notices");
  for (const notice of notices) {
    const key = "agentconsole.notice";
    if (notice.at <= Number(localStorage.getItem(key))) continue;
    localStorage.setItem(key, notice.at);
    if (!document.hidden) toast(notice.title);
    alertTo(notice);
  }
});

onPart("conversations", () => refreshAll("conversations"));

onPart("newest", (request) => {
  if (newest !== undefined && request?.at > newest) alertTo(request);
  newest = Math.max(newest ?? 0, request?.at ?? 0);
});

function alertTo({ title, url }) {
  if (prefers("sound") && performance.now() - lastSound > QUIET_BETWEEN_SOUNDS) chime();
  if (!prefers("desktop") || document.hasFocus() || Notification.permission !== "granted") return;
  // The tag merges the copies that several tabs would show.
  new Notification("agentconsole", { body: title, tag: url }).onclick = () => window.open(url, "agentconsole");
}

function chime() {
  lastSound = performance.now();
  const audio = new AudioContext();
  const [tone, volume] = [new OscillatorNode(audio, { frequency: 660 }), new GainNode(audio)];
  tone.frequency.setValueAtTime(880, 0.12);
  volume.gain.setValueAtTime(0.12, 0).exponentialRampToValueAtTime(0.001, 0.5);
  tone.connect(volume).connect(audio.destination);
  tone.onended = () => audio.close();
  tone.start();
  tone.stop(0.5);
}

document.addEventListener("change", async ({ target }) => {
  if (!target.checked) return;
  if (target.dataset.preference === "sound") chime();
  if (target.dataset.preference !== "desktop") return;
  if ((await window.Notification?.requestPermission()) === "granted") return;
  prefer("desktop", false);
  toast("This browser blocks notifications from the console. Allow them in its site settings.", "error");
});
