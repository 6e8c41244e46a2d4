import { isDeepStrictEqual } from "node:util";
import type { AgentList } from "../../core/shapes/fleet.js";
import type { SharedOperations } from "../socket/shared-operations.js";
import { printAgents, type ListFlags } from "./agents.js";
import { formatTable, type TableOptions } from "./output/table.js";
import { print, terminalOf } from "./output/terminal.js";
import { paint, truncate } from "./output/text.js";

const ENTER_SCREEN = "\x1b[?1049h\x1b[?25l";
const LEAVE_SCREEN = "\x1b[?25h\x1b[?1049l";
const HOME = "\x1b[H";
const CLEAR_LINE = "\x1b[2K";
const CLEAR_BELOW = "\x1b[J";
/** Ages such as `4m` grow even when the list does not change. */
const REDRAW_MS = 1000;

/** Redraws the table in place on a terminal. In a pipe or in any other form, prints each list in turn. */
export async function showLive(
  shared: SharedOperations,
  first: AgentList,
  rest: AsyncIterable<AgentList>,
  flags: ListFlags,
): Promise<void> {
  const isTable = !flags.json && !flags.count && flags.format === undefined;
  if (isTable && terminalOf().interactive) {
    const attentionOrder = await shared.call("attentionOrder");
    return redraw(first, rest, { fields: flags.fields, sort: flags.sort, attentionOrder });
  }
  await printAgents(shared, first, flags);
  let shown = first;
  for await (const list of rest) {
    // When a server is lost, this process starts with the list as it is, changed or not.
    if (flags.count ? list.total_count === shown.total_count : isDeepStrictEqual(list, shown))
      continue;
    shown = list;
    if (!flags.json && !flags.count) print([""]);
    await printAgents(shared, list, flags);
  }
}

async function redraw(list: AgentList, rest: AsyncIterable<AgentList>, options: TableOptions) {
  const { stdout } = process;
  let shown = "";
  const draw = () => {
    const frame = frameOf(list, options);
    if (frame !== shown) stdout.write((shown = frame));
  };
  const leave = () => stdout.write(LEAVE_SCREEN);

  stdout.write(ENTER_SCREEN);
  // A second Ctrl-C exits without running the `finally` block below.
  process.once("exit", leave);
  stdout.on("resize", draw);
  const timer = setInterval(draw, REDRAW_MS);
  try {
    draw();
    for await (list of rest) draw();
  } finally {
    clearInterval(timer);
    stdout.off("resize", draw);
    process.off("exit", leave);
    leave();
  }
}

function frameOf(list: AgentList, options: TableOptions): string {
  const terminal = terminalOf();
  const lines = formatTable(list, terminal, options);
  const overflow = lines.splice(Math.max(1, (process.stdout.rows || Infinity) - 2)).length;
  const text = `${overflow > 0 ? `${overflow} more below. ` : ""}Watching; Ctrl-C ends.`;
  lines.push("", paint(truncate({ text, style: "dim" }, terminal.width), terminal));
  return HOME + lines.map((line) => CLEAR_LINE + line).join("\n") + CLEAR_BELOW;
}
