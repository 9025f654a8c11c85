// The demo's chat page, which knows the console only through the customer's stream.

import { follow } from "./customer-stream.js";

const AUTHORS = { customer: "You", agent: "Assistant", person: "Support team" };
const STATUSES = {
  working: "The assistant is working on it…",
  waiting_for_person: "Waiting for a person to check this",
  with_person: "You are talking to a person",
  delayed: "Sorry, this is taking longer than usual. Your message is safe, and you need not send it again.",
  failed: "Something went wrong on our side. Please write again.",
  offline: "Reconnecting…",
};

const [chat, scroll, messages, draft, status, composer, problem] =
  ["chat", "scroll", "messages", "draft", "status", "composer", "problem"].map((id) => document.getElementById(id));

const stream = follow(location.origin, {
  async getToken() {
    const response = await fetch(chat.dataset.tokenUrl, { method: "POST", body: new FormData(composer) });
    if (!response.ok) throw new Error("The shop gave no token.");
    return response.json();
  },
  onMessage: following(({ author, text, html }) => {
    const bubble = element("div", { className: `bubble bubble--${author}` });
    bubble.append(element("b", { textContent: AUTHORS[author] }), html ? formatted(html) : element("p", { textContent: text, dir: "auto" }));
    messages.append(bubble);
  }),
  onDraft: following((text) => {
    draft.hidden = !text;
    draft.firstChild.textContent = withoutMarks(text);
  }),
  onStatus: following((standing, { delayed }) => {
    const now = delayed ? "delayed" : standing;
    if (status.dataset.status === now) return;
    status.dataset.status = now;
    status.textContent = STATUSES[now] ?? "";
  }),
});

composer.addEventListener("submit", async (event) => {
  event.preventDefault();
  const field = composer.elements.text;
  if (field.readOnly) return;
  field.readOnly = problem.hidden = true;
  try {
    await stream.send(field.value);
    field.value = "";
  } catch (error) {
    problem.textContent = `Not sent. ${error.message}`;
    problem.hidden = false;
  }
  field.readOnly = false;
});

/** The console has already removed scripts, styles and images from a reply's HTML. */
function formatted(html) {
  return element("template", { innerHTML: html }).content;
}

/** Half a reply cannot be formatted yet, so its commonest Markdown is left out until it is whole. */
function withoutMarks(text) {
  return text.replace(/^#+ |\*\*|\*$|`/gm, "").replace(/\[([^\]]*)\]\([^)]*\)?/g, "$1");
}

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

/** Keeps the end in view, unless the reader has scrolled up. */
function following(change) {
  return (...values) => {
    const atEnd = scroll.scrollHeight - scroll.scrollTop - scroll.clientHeight < 40;
    change(...values);
    if (atEnd) scroll.scrollTop = scroll.scrollHeight;
  };
}
