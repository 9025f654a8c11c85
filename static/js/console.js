// What every page does. A page's own behaviour goes in a module of its own.

import "./once.js";
import "./requests.js";
import "./overlays.js";
import "./shortcuts.js";
import "./times.js";
import "./desk.js";
import "./ticks.js";
