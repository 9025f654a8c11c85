// Runs the guide's two JavaScript examples, once for each file name given, and prints the results.
import { MockLanguageModelV3 } from "ai/test";

import { copyNote } from "./official.js";
import { answer } from "./vercel.js";

// Reads the note, writes it to the target, and then repeats what it was told of the write.
function copyingModel(target) {
  const reply = (part, reason) => ({
    content: [part],
    finishReason: { unified: reason },
    usage: { inputTokens: {}, outputTokens: {} },
    warnings: [],
  });
  const call = (toolName, input) =>
    reply({ type: "tool-call", toolCallId: toolName, toolName, input: JSON.stringify(input) }, "tool-calls");
  return new MockLanguageModelV3({
    async doGenerate({ prompt }) {
      const [read, written] = prompt.filter((m) => m.role === "tool").map((m) => m.content[0].output.value);
      if (!read) return call("read_text_file", { path: "note.txt" });
      if (!written) return call("write_file", { path: target, content: read[0].text });
      return reply({ type: "text", text: JSON.stringify(written) }, "stop");
    },
  });
}

async function copy(target) {
  return target.startsWith("vercel")
    ? answer(copyingModel(target), `Copy the note to ${target}.`, target)
    : (await copyNote("note.txt", target)).join("\n");
}

const targets = process.argv.slice(2);
const results = await Promise.all(targets.map(async (target) => [target, await copy(target)]));
console.log(JSON.stringify(Object.fromEntries(results)));
