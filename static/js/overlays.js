// Dialogs, menus and toasts.

const TOAST_TIME = 5000;
const MAX_TOASTS = 3;

const toasts = document.getElementById("toasts");

/** An error stays until it is dismissed, or until its `subject` is tried again and works. */
export function toast(text, tone = "info", subject = "") {
  dismiss(subject);
  const made = document.getElementById("toast").content.firstElementChild.cloneNode(true);
  made.classList.toggle("toast--error", tone === "error");
  made.firstElementChild.textContent = text;
  made.dataset.subject = subject;
  toasts.append(made);
}

export function dismiss(subject) {
  for (const each of [...toasts.children]) if (subject && each.dataset.subject === subject) each.remove();
}

function expire() {
  while (toasts.children.length > MAX_TOASTS) toasts.firstElementChild.remove();
  for (const each of toasts.querySelectorAll(".toast:not(.toast--error)")) {
    setTimeout(() => each.remove(), TOAST_TIME);
  }
}

new MutationObserver(expire).observe(toasts, { childList: true });
expire();

/** `data-fills="a b"` on the button copies its `data-a` and `data-b` into the dialog's form. */
function openDialog(dialog, given) {
  for (const name of given.fills?.split(" ") ?? []) dialog.querySelector("form").elements[name].value = given[name];
  dialog.querySelector("[data-complaint]")?.remove();
  if ("fetched" in dialog.dataset) dialog.replaceChildren("Loading…"); // its button fetches its form
  dialog.showModal();
}

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.contains(target) || target.closest(".menu__list .btn")) menu.open = false;
  }
  const opener = target.closest("[data-opens]");
  if (opener) openDialog(document.getElementById(opener.dataset.opens), opener.dataset);
  target.closest("[data-closes]")?.closest("dialog").close();
  target.closest(".toast button")?.parentElement.remove();
});

document.addEventListener("keydown", (event) => {
  const menu = event.key === "Escape" && document.querySelector("details.menu[open]");
  if (!menu) return;
  event.preventDefault();
  menu.open = false;
  menu.firstElementChild.focus();
}, { capture: true });
