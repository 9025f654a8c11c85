// The message box and the two dialogs. What was typed is cleared only once the server has it.

import { follow } from "./scrolling.js";

const composer = document.getElementById("composer");
const { text, files } = composer?.elements ?? {};
const attached = composer?.querySelector(".composer__files");
let sent = "";

/** A take-over changes the choices. Any other update must leave the chosen ones alone. */
export function offer(fresh) {
  const shown = document.getElementById("composer-choices");
  if (!shown || !fresh || shown.isEqualNode(fresh)) return;
  shown.replaceWith(fresh);
  describe();
}

function describe() {
  text.placeholder = composer.elements.author.selectedOptions[0].dataset.hint;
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
  composer.addEventListener("change", describe);
  composer.addEventListener("paste", ({ clipboardData }) => attach(clipboardData.files));
  attached.lastElementChild.addEventListener("click", detach);
  composer.addEventListener("htmx:before:request", (event) => {
    sent = text.value;
    if (sent.trim() || files.files.length) return;
    event.preventDefault();
    text.focus();
  });
  composer.addEventListener("htmx:after:request", (event) => {
    if (!succeeded(event)) return;
    if (text.value.startsWith(sent)) text.value = text.value.slice(sent.length);
    detach();
    follow();
  });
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
