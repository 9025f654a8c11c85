import "./decisions.js";
import "./editor.js";
import "./facts.js";
import "./time-on-screen.js";
