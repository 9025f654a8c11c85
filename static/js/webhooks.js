// A queued message is often sent before a new page's socket is open to hear of it.

import { refreshAll } from "./live.js";

const LOOK_EVERY = 2000;

setInterval(() => document.querySelector("[data-queued]") && refreshAll("webhooks"), LOOK_EVERY);
