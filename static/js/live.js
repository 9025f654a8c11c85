// The page's one socket to the console. It refreshes each region whose `data-live` topic changed.

import { refresh } from "./regions.js";
