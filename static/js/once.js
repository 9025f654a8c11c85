// A double click, or a second press while a form is on its way, sends nothing more.

const SENDS = "[hx-post]:not(form)";
const GIVE_UP_AFTER = 10_000; // the person may have stopped the page from loading

const sentAt = new WeakMap();

document.addEventListener("click", (event) => {
  const button = event.target.closest?.("button");
  const sends = button && (button.matches(SENDS) || (button.type === "submit" && button.form));
  if (!sends || event.detail < 2) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}, { capture: true });

addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (performance.now() - (sentAt.get(form) ?? -Infinity) < GIVE_UP_AFTER) event.preventDefault();
  else sentAt.set(form, performance.now());
});

// By default, htmx would queue the second request and send it after the first.
document.addEventListener("htmx:config:request", (event) => {
  const { request, sourceElement, sourceEvent } = event.detail.ctx;
  const isPressed = request.method === "POST" && ["click", "submit"].includes(sourceEvent?.type);
  if (isPressed && sourceElement.matches(".htmx-request:not([hx-sync])")) event.preventDefault();
});

// A form that stays on its page needs a new key for each message. Sending it again unchanged,
// after an answer that was lost, keeps the key.
function renewKey(form) {
  const key = form?.matches("[hx-post]") && form.elements?.once;
  if (key) key.value = crypto.getRandomValues(new Uint32Array(6)).join("-");
}

document.addEventListener("input", ({ target }) => renewKey(target.form));
document.addEventListener("htmx:after:request", ({ target, detail }) => {
  if (detail.ctx.response.status < 400) renewKey(target);
});
