// Finds the lines of a transcript that matter to usage, and parses no more of them than that needs.
import { isWanted } from "../shared/usage.js";

export interface Counts {
  input_tokens?: unknown;
  output_tokens?: unknown;
  cache_read_input_tokens?: unknown;
  cache_creation_input_tokens?: unknown;
  cache_creation?: { ephemeral_1h_input_tokens?: unknown } | null;
}

export interface Usage extends Counts {
  speed?: unknown;
  iterations?: (Counts & { type?: unknown; model?: unknown })[] | null;
}

/** Its reader checks it by hand, because a schema took longer than reading and parsing it. */
export interface Line {
  type?: unknown;
  subtype?: unknown;
  timestamp?: unknown;
  uuid?: unknown;
  requestId?: unknown;
  cwd?: unknown;
  gitBranch?: unknown;
  isSidechain?: unknown;
  message?: { id?: unknown; model?: unknown; usage?: Usage | null } | null;
}

/** A line's start tells most records apart, which spares searching the rest of it. */
const HEAD_BYTES = 400;
const BULKY = /^{"type":"api-request|"message":{"role":"user"/;
const WANTED = /"role":"assistant"|"compact_boundary"|^{"type":"status-line"/;

/** After a crash, a line that was cut off runs into the next one. These are near a reply's two ends. */
const REPLY_START = Buffer.from('Sidechain":');
const REPLY_TYPE = '"type":"assistant"';
const REPLY_END = Buffer.from(REPLY_TYPE);
const TAIL_BYTES = 1024;

/**
 * Gives nothing for a line of no interest, and throws for a damaged one. `reading` is the same object
 * only for the lines of one file.
 */
export function parseLine(line: Buffer, reading: object): Line | undefined {
  const head = line.toString("latin1", 0, HEAD_BYTES);
  const reply = usualReply(line, head, reading);
  if (reply) return reply;
  const mayCount = BULKY.test(head)
    ? isWanted(line, []) || line.includes(REPLY_END, -TAIL_BYTES)
    : WANTED.test(head) || isWanted(line, ['"usage"']);
  const text = mayCount && line.toString().trim();
  return text ? (JSON.parse(text) as Line) : undefined;
}

const TEXT = String.raw`"([^"\\\x80-\xff]*)"`;
const COUNT = String.raw`(\d+)`;
const LIST = String.raw`\[[^[\]]*\]`;
const ANY = String.raw`(?:"[^"\\]*"|[\w.]+|\{[^{}]*\}|${LIST})`;

/** Matches an object's members, if those with these keys are missing or in this order. */
function members(values: Record<string, string>): string {
  const others = `(?:"(?!(?:${Object.keys(values).join("|")})")\\w+":${ANY},?)*`;
  const own = Object.entries(values).map(([key, value]) => `(?:"${key}":${value},?${others})?`);
  return others + own.join("");
}

const NEVER = "(?!)";
const NAMES = String.raw`(?:"model":${TEXT},)?"id":${TEXT},(?:"type":"message",)?"role":"assistant",(?:"model":${TEXT},)?`;
const USAGE = members({
  input_tokens: COUNT,
  cache_creation_input_tokens: COUNT,
  cache_read_input_tokens: COUNT,
  output_tokens: COUNT,
  cache_creation: `{${members({ ephemeral_1h_input_tokens: COUNT })}}`,
  iterations: `(?![^\\]]*advisor_message)${LIST}`,
  speed: TEXT,
});
const PLACE = { requestId: TEXT, type: TEXT, timestamp: TEXT, cwd: TEXT, gitBranch: TEXT };
const NO_PLACE = Object.fromEntries(Object.keys(PLACE).map((key) => [key, NEVER]));
const BEFORE_CONTENT = new RegExp(
  `^{${members({ isSidechain: "(true|false)", ...NO_PLACE, message: NEVER })}"message":{${NAMES}"content":\\[`,
);
const CONTENT_END = Buffer.from('],"stop_reason":');
const AFTER_CONTENT = new RegExp(
  `^\\],${members({ usage: `{${USAGE}}`, model: NEVER })}},${members({ ...PLACE, isSidechain: NEVER })}}$`,
);

/**
 * The last usual reply, with its text from the content's end to the request's id. One for each
 * reading would keep a line of every transcript in memory.
 */
let last: { reading: object; id?: string; counts: string } | undefined;

/**
 * Reads a reply in Claude Code's usual layout, four times as fast as `JSON.parse`. Most replies take
 * several lines, and one that only repeats the last counts comes out empty.
 */
export function usualReply(line: Buffer, head: string, reading: object): Line | undefined {
  const before = BEFORE_CONTENT.exec(head);
  if (!before || line.includes(REPLY_START, before[0].length)) return undefined;
  const end = line.indexOf(CONTENT_END, before[0].length);
  if (end < 0) return undefined;
  const id = before[3];
  const tail = line.toString("latin1", end);
  const counts = tail.slice(0, tail.indexOf(REPLY_TYPE));
  if (last?.reading === reading && last.id === id && last.counts === counts) return {};

  const after = AFTER_CONTENT.exec(tail);
  const model = before[2] ?? before[4];
  // A local notice has more to say, and a reply without input may have no counts at all.
  if (!after || !after[1] || model === "<synthetic>") return undefined;
  last = { reading, id, counts };
  const usage = {
    input_tokens: Number(after[1]),
    cache_creation_input_tokens: Number(after[2] ?? 0),
    cache_read_input_tokens: Number(after[3] ?? 0),
    output_tokens: Number(after[4] ?? 0),
    cache_creation: { ephemeral_1h_input_tokens: Number(after[5] ?? 0) },
    speed: after[6],
  };
  return {
    isSidechain: before[1] === "true",
    message: { id, model, usage },
    requestId: after[7],
    type: after[8],
    timestamp: after[9],
    cwd: after[10],
    gitBranch: after[11],
  };
}
