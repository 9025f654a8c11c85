// htmx, with the CSRF token, and with failures shown as toasts rather than swapped in.

import htmx from "../vendor/htmx/htmx.esm.min.js";
import { toast } from "./overlays.js";

export { htmx };

const ANSWERED_IN_PLACE = [409, 422];

document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
  ctx.request.headers["X-CSRFToken"] = document.querySelector("meta[name=csrf-token]").content;
});

document.addEventListener("htmx:after:request", (event) => {
  const { response, text } = event.detail.ctx;
  if (response.headers.has("HX-Redirect")) return;
  if (isSignedOut(response.raw)) {
    event.preventDefault();
    location.reload();
  } else if (response.status >= 400) {
    const isPage = /^\s*<!doctype/i.test(text) || !response.headers.get("Content-Type")?.includes("html");
    if (ANSWERED_IN_PLACE.includes(response.status) && !isPage) return;
    event.preventDefault();
    toast(explain(response, text), "error");
  }
});

document.addEventListener("htmx:error", ({ detail }) => {
  if (detail.ctx) toast("The server did not answer. What you typed is still here: try again.", "error");
});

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
