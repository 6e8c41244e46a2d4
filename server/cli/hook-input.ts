import { setImmediate as nextTick, setTimeout as sleep } from "node:timers/promises";
import { isRecord } from "../../core/base/records.js";
import type { HookInput } from "../app/operations.js";

/** A hook writes its input as the program starts, so this much silence means that there is no more. */
const SILENCE_MS = 1000;
/** The input can hold a tool's whole output. */
const MAX_CHARACTERS = 16_000_000;
const SESSION_KEYS = ["session_id", "sessionId"];

/** The JSON object on stdin, if there is any input. Throws, without quoting it, if it is malformed. */
export async function readHookInput(): Promise<HookInput> {
  const text = (await readStdin()).trim();
  if (text === "") return {};
  const input = parseJson(text);
  if (!isRecord(input)) throw new Error("the hook's input is cut off, or is not a JSON object");
  // Such a report would leave the session's earlier one standing.
  const key = SESSION_KEYS.find((each) => each in input && typeof input[each] !== "string");
  if (key) throw new Error(`${key} in the hook's input is not a string`);
  return input as HookInput;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

async function readStdin(): Promise<string> {
  const { stdin } = process;
  if (stdin.isTTY) return "";
  let text = "";
  const ended = new Promise<true>((resolve) => {
    stdin.setEncoding("utf8").on("data", (chunk: string) => {
      text += chunk;
      // A program need not close stdin after its input.
      if (/\}\s*$/.test(chunk.slice(-8)) && parseJson(text.trim()) !== undefined) resolve(true);
    });
    stdin.on("end", () => resolve(true)).on("error", () => resolve(true));
  });
  // On a loaded machine the timer can fire before stdin is polled, so allow one more tick.
  const pause = () => sleep(SILENCE_MS, null, { ref: false }).then(() => nextTick(false));
  for (let length = -1; length < text.length && text.length < MAX_CHARACTERS;) {
    length = text.length;
    if ((await Promise.race([ended, pause()])) || !/^\s*\{/.test(text)) break;
  }
  stdin.destroy();
  return text;
}
