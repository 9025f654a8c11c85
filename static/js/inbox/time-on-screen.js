// Sends with a decision how long its request was on screen. A hidden tab does not count.

const totals = new Map();
let shown, since;

function count() {
  const now = performance.now();
  if (shown) totals.set(shown, (totals.get(shown) ?? 0) + now - since);
  shown = !document.hidden && document.getElementById("panel").dataset.request;
  since = now;
}

new MutationObserver(count).observe(document.getElementById("panel").parentElement, { childList: true });
document.addEventListener("visibilitychange", count);
count();

document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
  if (!ctx.request.body.has("action")) return;
  count();
  if (shown) ctx.request.body.set("milliseconds_on_screen", Math.round(totals.get(shown) ?? 0));
});
