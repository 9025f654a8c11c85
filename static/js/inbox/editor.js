// The typed form. The server reads it after every change; nothing here ever parses a number.

import { dismiss, toast } from "../overlays.js";
import { morph } from "../regions.js";
import { outdateDraft, showDraft } from "./draft.js";
import { panel } from "./panel.js";

const TYPING_REST = 500;
const PATIENCE = 30_000;
const CONTROLS = "input:not([type=hidden]), select, textarea";

const unmade = new Set();
let edits = 0;
let pending = Promise.resolve();
let resting, held;

const editor = () => document.getElementById("editor");

/** One at a time, each reading the form as the one before left it. Resolves to whether it worked. */
function check(edit = "", { unlessTyped = false } = {}) {
  const asked = panel();
  pending = pending.then(async () => {
    if (asked.isConnected) await send(edit, unlessTyped);
    dismiss("form");
    return true;
  }).catch(() => {
    const failure = edit ? "That change was not made" : "The form could not be checked";
    toast(`${failure}. What you typed is still here.`, "error", "form");
    return false;
  });
  return pending;
}

/** A button's edit, such as removing a row, is in the form only once the server has answered. */
async function press(edit) {
  const made = check(edit);
  unmade.add(made);
  await made;
  unmade.delete(made);
}

async function send(edit, unlessTyped) {
  const [form, target, seen] = [document.getElementById("decision"), editor(), edits];
  const body = new URLSearchParams(new FormData(form));
  body.set("edit", edit);
  body.delete("receipt");
  const response = await fetch(form.dataset.checkUrl, { method: "POST", body, signal: AbortSignal.timeout(PATIENCE) });
  const html = await response.text();
  if (!response.ok || response.redirected) throw new Error(html);
  if (!html || !target.isConnected) return;
  // The answer would undo what was typed meanwhile. Typing has its own check coming.
  if (seen !== edits) return edit && !unlessTyped ? send(edit) : undefined;
  const before = new Set(target.querySelectorAll(CONTROLS));
  const above = controlsAbove(edit);
  await morph(target, html);
  if (!edit) return void showDraft();
  const controls = [...editor().querySelectorAll(CONTROLS)];
  if (/^(undo|unset|reset|suggestion)/.test(edit)) controls.forEach(restore);
  showDraft();
  const added = controls.find((control) => !before.has(control));
  // When the pressed button is gone, its reader stays in that part of the form.
  const nearest = above.findLast((control) => control.isConnected) ?? controls[0];
  (added ?? (editor().contains(document.activeElement) ? null : nearest))?.focus();
}

function controlsAbove(edit) {
  const all = [...editor().querySelectorAll(`${CONTROLS}, [data-edit="${CSS.escape(edit)}"]`)];
  return all.slice(0, Math.max(0, all.findIndex((each) => each.dataset.edit === edit)));
}

function restore(control) {
  if (control.type === "radio") control.checked = control.defaultChecked;
  else if (control.options) control.selectedIndex = Math.max(0, [...control.options].findIndex((each) => each.defaultSelected));
  else control.value = control.defaultValue;
}

function show(mode) {
  held = null;
  for (const each of panel().querySelectorAll("[data-mode]")) each.hidden = each.dataset.mode !== mode;
}

/** Modify starts from a second opinion's change, once. Sending does not wait for it, so it is never sent unseen. */
function offerSuggestion() {
  const { dataset } = panel();
  if ("typed" in dataset || !panel().querySelector("[data-edit=suggestion]")) return;
  dataset.typed = "yes";
  check("suggestion", { unlessTyped: true });
}

document.addEventListener("input", ({ target }) => {
  if (!editor()?.contains(target)) return;
  if (target.matches(".known-ids")) document.getElementById(target.getAttribute("aria-controls")).value = target.value;
  edits++;
  outdateDraft();
  panel().dataset.typed = "yes";
  clearTimeout(resting);
  const asked = panel();
  resting = setTimeout(() => asked.isConnected && check(), TYPING_REST);
});

document.addEventListener("click", async ({ target }) => {
  const edit = target.closest("[data-edit]")?.dataset.edit;
  const mode = target.closest("[data-shows]")?.dataset.shows;
  if (edit) {
    if (mode) show(mode);
    panel().dataset.typed = edit === "reset" ? "" : "yes";
    press(edit);
  } else if (target.closest("[data-focuses-editor]")) {
    editor().querySelector(CONTROLS)?.focus();
  } else if (mode) {
    show(mode);
    if (mode === "modify") offerSuggestion();
    (mode === "modify" ? editor().querySelector(CONTROLS) : panel().querySelector(".pane__body"))?.focus();
  }
});

// Sending the form waits for the edits that are under way, and is dropped if one of them fails.
document.addEventListener("click", async (event) => {
  const button = event.target.closest("#decision :is([value=modify], [value=answer], [hx-post])");
  if (!button || !unmade.size) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  const attempt = (held = {});
  const areMade = (await Promise.all(unmade)).every(Boolean);
  if (areMade && held === attempt && button.isConnected) button.click();
}, { capture: true });

// With edits made, Esc leaves the field before it leaves Modify. Otherwise the usual way to a
// comment (Esc, C, Ctrl+Enter) would approve the arguments as they were proposed.
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key !== "Escape" || !panel().dataset.typed || !target.matches(CONTROLS) || target.closest("dialog")) return;
  event.preventDefault();
  if (!event.isComposing) target.blur();
}, { capture: true });

document.addEventListener("refused", () => {
  edits++;
  showDraft();
  clearTimeout(resting);
  editor()?.querySelector("[aria-invalid]")?.focus({ preventScroll: true });
  editor()?.querySelector(".error")?.scrollIntoView({ block: "center" });
});
