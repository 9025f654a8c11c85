// Choices that are kept in this browser: each checkbox with `data-preference`.

const box = (name) => document.querySelector(`[data-preference="${name}"]`);

export function prefers(name) {
  const stored = localStorage.getItem(`agentconsole.${name}`);
  return stored ? stored === "on" : Boolean(box(name)?.defaultChecked);
}

export function prefer(name, isOn) {
  localStorage.setItem(`agentconsole.${name}`, isOn ? "on" : "off");
  show(name);
}

function show(name) {
  box(name).checked = prefers(name);
  document.documentElement.dataset[name] = prefers(name) ? "on" : "off";
}

for (const each of document.querySelectorAll("[data-preference]")) {
  show(each.dataset.preference);
  each.addEventListener("change", () => prefer(each.dataset.preference, each.checked));
}
