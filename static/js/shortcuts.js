// A key presses the button, or focuses the field, whose `aria-keyshortcuts` names it.

import { prefers } from "./preferences.js";

const WHILE_TYPING = ["Control+Enter", "Escape"];
const LABELS = { "Control+Enter": "Ctrl+Enter", Escape: "Esc" };
const TYPED_IN = "input:not([type=checkbox], [type=radio]), textarea, select";

function keyOf(event) {
  if (event.altKey || event.isComposing || !event.key) return null;
  if (event.ctrlKey || event.metaKey) return event.key === "Enter" ? "Control+Enter" : null;
  return event.key.length === 1 ? event.key.toUpperCase() : event.key;
}

function usable(scope) {
  return [...scope.querySelectorAll("[aria-keyshortcuts]")].filter(
    (each) => !each.matches(":disabled") && !each.closest("[hidden], [inert], dialog:not([open])"),
  );
}

document.addEventListener("keydown", (event) => {
  const key = keyOf(event);
  if (!key || event.defaultPrevented) return;
  const isTyping = event.target.matches(TYPED_IN);
  if (!WHILE_TYPING.includes(key) && (isTyping || !prefers("shortcuts"))) return;
  const dialog = document.querySelector("dialog[open]");
  const named = usable(dialog ?? document).filter((each) => each.getAttribute("aria-keyshortcuts").split(" ").includes(key));
  // Ctrl+Enter sends the form that is being typed in. Elsewhere it presses only a button that has no other key.
  const sends = (each) => (isTyping ? each.form === event.target.form : each.getAttribute("aria-keyshortcuts") === key);
  const target = key === "Control+Enter" ? named.find(sends) : named[0];
  if (!target) {
    if (key === "Escape" && isTyping && !dialog) event.target.blur();
    return;
  }
  event.preventDefault();
  if (event.repeat && !("repeats" in target.dataset)) return;
  if (target.matches(TYPED_IN)) target.focus();
  else target.click();
  if (target.type === "radio") target.focus();
});

document.addEventListener("click", ({ target }) => {
  if (!target.closest("[data-opens=shortcuts]")) return;
  const rows = usable(document).flatMap((each) => {
    const [term, meaning] = [document.createElement("dt"), document.createElement("dd")];
    for (const key of each.getAttribute("aria-keyshortcuts").split(" ")) {
      term.append(" ", Object.assign(document.createElement("kbd"), { textContent: LABELS[key] ?? key }));
    }
    const words = [...each.childNodes].filter((node) => node.nodeName !== "KBD").map((node) => node.textContent);
    meaning.textContent = each.dataset.does ?? each.ariaLabel ?? words.join("");
    return [term, meaning];
  });
  document.querySelector("#shortcuts dl").replaceChildren(...rows);
}, { capture: true });
