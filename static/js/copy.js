// <button data-copies="ID"> copies the value of that input.

import { toast } from "./overlays.js";

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copies]");
  if (!button) return;
  const input = document.getElementById(button.dataset.copies);
  input.select();
  try {
    await navigator.clipboard.writeText(input.value);
    toast("Copied.");
  } catch {
    toast("It is selected: press Ctrl+C to copy it."); // plain HTTP has no clipboard
  }
});
