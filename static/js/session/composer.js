// The message box and the two dialogs. What was typed is cleared only once the server has it.

import { follow } from "./scrolling.js";

const composer = document.getElementById("composer");
const { text, files } = composer?.elements ?? {};
const attached = composer?.querySelector(".composer__files");
const refusal = document.getElementById("composer-refusal");
let sent = "";
let hasJustChosen = false;
let isHandingBack = false;

/**
 * A take-over or a hand-back changes what is offered. The audience follows only if this person
 * made that change themselves, and has no message under way.
 */
export function offer(fresh, { wasAssigned }) {
  const shown = document.getElementById("composer-choices");
  if (!shown || !fresh || shown.isEqualNode(fresh)) return;
  const tookOver = answers(fresh) && !answers(shown) && !wasAssigned && !hasJustChosen;
  const handedBack = !answers(fresh) && isHandingBack && composer.elements.author.value === "agent";
  const keepsChoices = !(tookOver || handedBack) || text.value || files.files.length;
  isHandingBack &&= answers(fresh);
  const selects = [...shown.querySelectorAll("select")];
  const focused = selects.find((each) => each === document.activeElement);
  shown.replaceWith(fresh);
  for (const { name, value } of keepsChoices ? selects : []) {
    const option = fresh.querySelector(`[name=${name}] [value=${value}]`);
    if (option) option.selected = true;
  }
  if (focused) composer.elements[focused.name]?.focus();
  describe();
}

const answers = (choices) => Boolean(choices.querySelector("[value=agent]:not([hidden])"));

function describe() {
  const audience = composer.elements.author.selectedOptions[0].dataset;
  text.placeholder = audience.hint;
  document.getElementById("composer-audience").textContent = audience.to;
  refusal.textContent = audience.refusal ?? "";
  refusal.hidden = !audience.refusal;
  attached.firstElementChild.textContent = [...files.files].map((file) => file.name).join(", ");
  attached.hidden = !files.files.length;
}

function attach(added) {
  const all = new DataTransfer();
  for (const file of [...files.files, ...added]) all.items.add(file);
  files.files = all.files;
  describe();
}

function detach() {
  files.value = "";
  describe();
}

const succeeded = (event) => event.detail.ctx.response.status === 204 && !event.detail.ctx.response.headers.has("HX-Redirect");

if (composer) {
  composer.addEventListener("change", ({ target }) => {
    hasJustChosen ||= target.name === "author";
    describe();
  });
  composer.addEventListener("paste", ({ clipboardData }) => attach(clipboardData.files));
  attached.lastElementChild.addEventListener("click", detach);
  composer.addEventListener("htmx:before:request", (event) => {
    sent = text.value;
    if (refusal.hidden && (sent.trim() || files.files.length)) return;
    event.preventDefault();
    text.focus();
  });
  composer.addEventListener("htmx:after:request", (event) => {
    if (!succeeded(event)) return;
    if (text.value.startsWith(sent)) text.value = text.value.slice(sent.length);
    hasJustChosen = false;
    detach();
    follow();
  });
  const handBack = document.querySelector("#hand-back form");
  handBack.addEventListener("htmx:before:request", () => (isHandingBack = answers(composer)));
  handBack.addEventListener("htmx:after:request", (event) => (isHandingBack &&= succeeded(event)));
  addEventListener("pageshow", describe); // the browser may have restored the form
  describe();
}

for (const form of document.querySelectorAll("#hand-back form, #callback form")) {
  form.addEventListener("htmx:after:request", (event) => {
    if (!succeeded(event)) return;
    form.reset();
    form.closest("dialog").close();
  });
}

document.addEventListener("click", ({ target }) => {
  const name = target.closest("[data-callback]")?.dataset.callback;
  if (name) document.getElementById("callback-name").value = name;
});
