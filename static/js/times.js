// Writes each <time data-style> in the viewer's zone, and keeps the relative ones ticking.

const TICKING = "time:is([data-style=ago], [data-style=since], [data-style=left])";
const SOON = 300;
const NOW = 120;

// Deadlines are the server's, so a computer whose clock is wrong must not shift them.
const answered = performance.timeOrigin + (performance.getEntriesByType("navigation")[0]?.responseStart ?? 0);
const skew = Date.parse(document.querySelector("meta[name=server-time]").content) - answered;

const formatter = (options) => new Intl.DateTimeFormat(undefined, options).format;
const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const [minutes, seconds] = [formatter(clock), formatter({ ...clock, second: "2-digit" })];
const [day, date] = [formatter({ month: "short", day: "numeric" }), formatter({ dateStyle: "medium" })];
const exact = formatter({ dateStyle: "full", timeStyle: "long" });

function duration(total) {
  const whole = Math.max(0, Math.floor(total));
  const [d, h, m, s] = [whole / 86400, (whole / 3600) % 24, (whole / 60) % 60, whole % 60].map(Math.floor);
  if (d) return `${d}d ${h}h`;
  if (h) return `${h}h ${m}m`;
  if (m >= 10) return `${m}m`;
  return m ? `${m}m ${String(s).padStart(2, "0")}s` : `${s}s`;
}

function dated(moment, time) {
  const today = new Date();
  if (moment.toDateString() === today.toDateString()) return time;
  return `${(moment.getFullYear() === today.getFullYear() ? day : date)(moment)}, ${time}`;
}

function ago(moment, age) {
  if (age < 60) return "just now";
  if (age < 3600) return `${Math.floor(age / 60)} min ago`;
  return age < 86400 ? `${Math.floor(age / 3600)} h ago` : dated(moment, minutes(moment));
}

const STYLES = {
  short: (moment) => dated(moment, minutes(moment)),
  seconds: (moment) => dated(moment, seconds(moment)),
  full: (moment) => `${date(moment)}, ${seconds(moment)}`,
  date: (moment) => date(moment),
  ago,
  since: (_, age) => duration(age),
  left: (_, age) => duration(-age),
};

function write(element) {
  const moment = new Date(element.dateTime);
  const age = (Date.now() + skew - moment) / 1000;
  const text = STYLES[element.dataset.style](moment, age);
  if (element.textContent !== text) element.textContent = text;
  if (element.dataset.style !== "left") return;
  const due = element.closest(".due");
  due?.classList.toggle("due--soon", -age < SOON);
  due?.classList.toggle("due--now", -age < NOW);
}

function writeWithin(node) {
  const element = node instanceof Element ? node : node.parentElement;
  const own = element?.closest("time[data-style]");
  (own ? [own] : element?.querySelectorAll("time[data-style]"))?.forEach(write);
}

new MutationObserver((changes) => {
  for (const change of changes) {
    (change.type === "childList" ? change.addedNodes : [change.target]).forEach(writeWithin);
  }
}).observe(document.body, { subtree: true, childList: true, characterData: true });

document.addEventListener("pointerover", ({ target }) => {
  if (target.matches("time[data-style]")) target.title = exact(new Date(target.dateTime));
});

writeWithin(document.body);
setInterval(() => document.hidden || document.querySelectorAll(TICKING).forEach(write), 1000);

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
document.cookie = `timezone=${encodeURIComponent(zone)}; path=/; max-age=31536000; samesite=lax`;
