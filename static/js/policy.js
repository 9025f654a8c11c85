// The policy editor's conveniences: building a condition, and example arguments to try.

const ORDERS = { "<=": "is at most", "<": "is under", ">": "is over", ">=": "is at least" };
const EQUALITIES = { "==": "is", "!=": "is not" };
const TEXT_TESTS = { in: "is one of", startsWith: "starts with", contains: "contains" };
const CUSTOMER = { path: "customer.id", kind: "string", choices: [] };
const ZONE = JSON.stringify(Intl.DateTimeFormat().resolvedOptions().timeZone);
const CLOCK = [
  { path: `now.getHours(${ZONE})`, label: "The hour, 0 to 23", kind: "integer", choices: [] },
  { path: `now.getDayOfWeek(${ZONE})`, label: "The day, 0 is Sunday", kind: "integer", choices: [] },
];

const byId = (id) => document.getElementById(id);
const tools = JSON.parse(byId("policy-tools")?.textContent ?? "[]");
const first = (names) => names.split(",")[0].trim();
const isNumeric = (field) => ["number", "integer"].includes(field.kind);

/** Whether a field that holds names and globs, with commas between them, includes a name. */
function includes(typed, name) {
  return typed.split(",").some((each) => {
    const literal = each.trim().replace(/[^\w*?]/g, "\\$&");
    return new RegExp(`^${literal.replace(/\*+/g, ".*").replaceAll("?", ".")}$`).test(name);
  });
}

function findTool(agents, names) {
  const named = tools.filter((tool) => includes(names, tool.name));
  return named.find((tool) => includes(agents, tool.agent)) ?? named[0];
}

function offer(list, entries) {
  list.replaceChildren(...entries.map(([value, label]) => new Option(label, value)));
}

function showExample(tool, agent) {
  if (!tool) return;
  const hasFacts = Object.keys(tool.facts).length > 0;
  byId("id_call-agent").value = agent || tool.agent;
  byId("id_call-tool").value = tool.name;
  byId("id_call-args").value = JSON.stringify(tool.args, null, 2);
  byId("id_call-facts").value = hasFacts ? JSON.stringify(tool.facts) : "";
}

/** An outside agent's tool, or a question, has names to copy but no example. */
function followDraft() {
  const [agent, tool, question] = ["agent", "tool", "question"].map((id) => byId(`id_${id}`).value);
  byId("id_call-question").value = question;
  byId("id_call-question").closest("details").open ||= Boolean(question);
  if (question || byId("id_outside").checked) {
    const example = { agent: tools[0]?.agent ?? "", name: first(tool), args: {}, facts: {} };
    showExample(example, first(agent));
  } else {
    showExample(draftTool() ?? tools.find((each) => !agent || includes(agent, each.agent)));
  }
  offerFields();
}

const draftTool = () => findTool(byId("id_agent").value, byId("id_tool").value);
const fields = () => [...(draftTool()?.fields ?? []), CUSTOMER, ...CLOCK];
const chosenField = () => fields().find(({ path }) => path === byId("builder-field").value);

function offerFields() {
  offer(byId("builder-field"), fields().map(({ path, label }) => [path, label ?? path]));
  const amounts = (draftTool()?.fields ?? []).filter(isNumeric);
  offer(byId("budget-sums"), amounts.map(({ path }) => [path, path]));
  offerTests();
}

function offerTests() {
  const field = chosenField();
  const isText = field.kind === "string";
  const tests = { ...(isNumeric(field) && ORDERS), ...EQUALITIES, ...(isText && TEXT_TESTS) };
  const choices = field.kind === "boolean" ? [true, false] : field.choices;
  offer(byId("builder-test"), Object.entries(tests));
  offer(byId("builder-choices"), choices.map((choice) => [choice, choice]));
}

function addToCondition() {
  const [field, test, input] = [chosenField(), byId("builder-test").value, byId("builder-value")];
  const typed = input.value.trim();
  // 1,200 and 1.200 mean different things in different countries, so neither is guessed at.
  if (isNumeric(field) && !/^-?(\d+(\.\d{1,2}|\.\d{4,})?|0\.\d+)$/.test(typed)) {
    return refuse(input, "Write a plain number, like 1200 or 49.50.");
  }
  if (field.kind === "boolean" && !["true", "false"].includes(typed)) {
    return refuse(input, "Write true or false.");
  }
  const literal = field.kind === "string" ? JSON.stringify(typed) : typed;
  const listed = JSON.stringify(typed.split(",").map((each) => each.trim()));
  const clause =
    test === "in" ? `${field.path} in ${listed}`
    : test in TEXT_TESTS ? `${field.path}.${test}(${literal})`
    : `${field.path} ${test} ${literal}`;
  const before = byId("id_when").value.trim();
  const bound = /\|\||\?/.test(before) ? `(${before})` : before;
  byId("id_when").value = before ? `${bound} && ${clause}` : clause;
  input.value = "";
}

function clearBudget(row) {
  for (const key of ["sum", "max", "per"]) row.querySelector(`[name=budget-${key}]`).value = "";
  row.querySelector("input").focus();
}

function addBudget() {
  const last = [...document.querySelectorAll(".budget-row")].at(-1);
  last.after(last.cloneNode(true));
  clearBudget(last.nextElementSibling);
}

function refuse(input, message) {
  input.setCustomValidity(message);
  input.reportValidity();
  input.addEventListener("input", () => input.setCustomValidity(""), { once: true });
}

document.addEventListener("change", ({ target }) => {
  if (target.id === "upload") target.form.submit();
  if (target.id === "builder-field") offerTests();
  if (target.id === "id_call-tool") showExample(findTool(byId("id_call-agent").value, target.value));
  // The form for a list of reasons has fields with the same ids.
  const namesCalls = ["id_agent", "id_tool", "id_question", "id_outside"].includes(target.id);
  if (namesCalls && byId("builder")) followDraft();
});

document.addEventListener("click", ({ target }) => {
  const action = target.closest("[data-budget]")?.dataset.budget;
  if (action === "add") addBudget();
  if (action === "clear") clearBudget(target.closest(".budget-row"));
});

if (byId("builder")) {
  byId("builder").hidden = false;
  byId("builder-add").addEventListener("click", addToCondition);
  byId("builder-value").addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    addToCondition();
  });
  followDraft();
  document.querySelector("#draft [aria-invalid=true]")?.focus();
} else if (byId("try")) {
  showExample(tools[0]);
}
