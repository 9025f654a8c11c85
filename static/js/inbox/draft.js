// Shows what the edited call would do. It comes apart from the form's check, since hooks may be slow.

const PATIENCE = 30_000;

let loading;

const tray = () => document.getElementById("draft");

/** What is shown is for other values now, so it is dimmed and its receipt is dropped. */
export function outdateDraft() {
  loading?.abort();
  tray()?.setAttribute("aria-busy", "true");
  tray()?.querySelector("[name=receipt]")?.remove();
}

export async function showDraft() {
  const target = tray();
  if (!target) return;
  outdateDraft();
  const { signal } = (loading = new AbortController());
  const body = new URLSearchParams(new FormData(document.getElementById("decision")));
  let content;
  try {
    const response = await fetch(target.dataset.url, { method: "POST", body, signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE)]) });
    if (!response.ok || response.redirected) throw new Error();
    content = document.createRange().createContextualFragment(await response.text());
  } catch {
    content = Object.assign(document.createElement("p"), { className: "is-warn", textContent: "The changed call could not be previewed." });
  }
  if (signal.aborted) return;
  target.replaceChildren(content);
  target.removeAttribute("aria-busy");
  if (document.activeElement.closest("#editor")) document.activeElement.scrollIntoView({ block: "nearest" });
}
