// Tables whose rows can be ticked: a box for all, a count, and buttons that need a selection.

const boxesOf = (scope) => [...scope.querySelectorAll("[data-tick]:enabled")];

function count() {
  for (const scope of document.querySelectorAll("[data-ticks]")) {
    const boxes = boxesOf(scope);
    const ticked = boxes.filter((box) => box.checked).length;
    for (const each of scope.querySelectorAll("[data-ticked]")) each.textContent = ticked;
    for (const each of scope.querySelectorAll("[data-needs-ticks]")) each.disabled = !ticked;
    const all = scope.querySelector("[data-tick-all]");
    if (!all) continue;
    all.checked = ticked > 0 && ticked === boxes.length;
    all.indeterminate = ticked > 0 && !all.checked;
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-tick-all]")) {
    for (const box of boxesOf(target.closest("[data-ticks]"))) box.checked = target.checked;
  }
  count();
});

document.addEventListener("done", ({ target }) => {
  for (const box of target.elements ?? []) if (box.matches("[data-tick]")) box.checked = false;
  count();
});

document.addEventListener("htmx:after:swap", count);
count();
