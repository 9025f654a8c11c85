import "./decisions.js";
import "./editor.js";
import "./facts.js";
