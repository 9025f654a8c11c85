import "./decisions.js";
import "./editor.js";
