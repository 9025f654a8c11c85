// Tables whose rows can be ticked: a box for all, a count, and buttons that need a selection.

const boxesOf = (scope) => [...scope.querySelectorAll("[data-tick]:enabled")];
const inBulk = (boxes) => boxes.filter((box) => box.dataset.tick !== "by-hand");

function count() {
  for (const scope of document.querySelectorAll("[data-ticks]")) {
    const boxes = boxesOf(scope);
    const ticked = boxes.filter((box) => box.checked).length;
    for (const each of scope.querySelectorAll("[data-ticked]")) each.textContent = ticked;
    for (const each of scope.querySelectorAll("[data-needs-ticks]")) each.disabled = !ticked;
    const all = scope.querySelector("[data-tick-all]");
    if (!all) continue;
    all.disabled = !inBulk(boxes).length;
    all.checked = !all.disabled && inBulk(boxes).every((box) => box.checked);
    all.indeterminate = ticked > 0 && !all.checked;
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-tick-all]")) {
    const boxes = boxesOf(target.closest("[data-ticks]"));
    for (const box of target.checked ? inBulk(boxes) : boxes) box.checked = target.checked;
  }
  count();
});

document.addEventListener("done", ({ target }) => {
  for (const box of target.elements ?? []) if (box.matches("[data-tick]")) box.checked = false;
  count();
});

document.addEventListener("htmx:after:swap", count);
count();
