// htmx, with the CSRF token, and with failures shown as toasts rather than swapped in.

import htmx from "../vendor/htmx/htmx.esm.min.js";
import { dismiss, toast } from "./overlays.js";

export { htmx };

const ANSWERED_IN_PLACE = [409, 422];

document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
  ctx.request.headers["X-CSRFToken"] = document.querySelector("meta[name=csrf-token]").content;
});

document.addEventListener("htmx:after:request", (event) => {
  const { request, response, text } = event.detail.ctx;
  dismiss(request.action);
  event.target.closest?.("dialog")?.querySelector("[data-complaint]")?.remove();
  if (response.headers.has("HX-Redirect")) return;
  if (isSignedOut(response.raw)) {
    event.preventDefault();
    location.reload();
  } else if (response.status >= 400) {
    const isPage = /^\s*<!doctype/i.test(text) || !response.headers.get("Content-Type")?.includes("html");
    if (ANSWERED_IN_PLACE.includes(response.status) && !isPage) return;
    event.preventDefault();
    complain(event.target, request, explain(response, text));
  }
});

document.addEventListener("htmx:error", ({ detail, target }) => {
  if (detail.ctx) complain(target, detail.ctx.request, "The server did not answer. What you typed is still here: try again.");
});

// A view that has done its job answers with one of these in `HX-Trigger`.
for (const name of ["done", "decided"]) {
  document.addEventListener(name, ({ detail, target }) => {
    target.closest?.("dialog")?.close();
    if (name === "done") target.reset?.();
    if (detail.message) toast(detail.message, detail.tone, detail.tone === "error" ? target.getAttribute?.("hx-post") ?? "" : "");
  });
}

/** A toast would lie under an open dialog. */
function complain(source, request, text) {
  const buttons = source.closest?.("dialog[open]")?.querySelector(".form__buttons");
  if (!buttons) return toast(text, "error", request?.action);
  const line = Object.assign(document.createElement("p"), { className: "error", role: "alert", textContent: text });
  line.dataset.complaint = "";
  buttons.parentElement.querySelector("[data-complaint]")?.remove();
  buttons.before(line);
}

export function isSignedOut(response) {
  return response.status === 401 || (response.redirected && new URL(response.url).searchParams.has("next"));
}

export function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

function explain(response, text) {
  const isPlain = response.headers.get("Content-Type")?.startsWith("text/plain");
  const said = isPlain ? text : parse(text).querySelector("main p")?.textContent;
  return said || `That failed (HTTP ${response.status}). Try again.`;
}
