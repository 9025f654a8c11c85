// The timeline follows its end, unless the reader has scrolled up.

const NEAR = 40;

const log = document.getElementById("log");
const latest = document.getElementById("latest");
let isFollowing = true;
let lastTop = 0;

export function follow() {
  isFollowing = true;
  latest.hidden = true;
  log.scrollTop = log.scrollHeight;
}

/** Add content above, and leave what is being read where it is. */
export function keepingPlace(change) {
  const below = log.scrollHeight - log.scrollTop;
  change();
  log.scrollTop = log.scrollHeight - below;
}

log.addEventListener("scroll", () => {
  const isAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < NEAR;
  // Growing content also leaves the end behind; only a move upwards is the reader's.
  isFollowing = isAtEnd || (isFollowing && log.scrollTop >= lastTop);
  lastTop = log.scrollTop;
  latest.hidden = isFollowing;
});

// Unfolding something must not scroll it out of sight.
log.addEventListener("click", ({ target }) => {
  if (!target.closest("#steps summary")) return;
  isFollowing = false;
  setTimeout(() => log.dispatchEvent(new Event("scroll")), 100);
});

const growth = new ResizeObserver(() => isFollowing && follow());
for (const element of [log, ...log.children]) growth.observe(element);
latest.addEventListener("click", follow);

/** Open at the item that a search found. As the address's target, it stays marked when redrawn. */
function show(found) {
  isFollowing = false;
  for (const folded of found.querySelectorAll("details[id^=call-], details[id^=reads-]")) folded.open = true;
  location.replace(`#${found.id}`);
  found.scrollIntoView({ block: found.offsetHeight < log.clientHeight ? "center" : "start" });
}

if (log.dataset.found) show(document.getElementById(log.dataset.found));
else follow();
