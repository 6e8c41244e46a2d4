// `--watch` on a terminal: the live list, and what its keys do.
import type { Key } from "node:readline";
import { messageOf } from "../../../core/base/errors.js";
import { isRecord } from "../../../core/base/records.js";
import type { Agent, AgentList } from "../../../core/shapes/fleet.js";
import type { ListQuery, Whereabouts } from "../../app/operations.js";
import type { SharedOperations } from "../../socket/shared-operations.js";
import { overlapsIn } from "../../view/overlaps.js";
import type { ListFlags } from "../agents.js";
import { formatSummary, SUMMARY_QUERY } from "../output/summary.js";
import { printable, terminalOf, type Terminal } from "../output/terminal.js";
import type { Span } from "../output/text.js";
import {
  collisionSpan,
  fill,
  headline,
  helpLines,
  lineOf,
  listLines,
  paragraphOf,
} from "./frame.js";
import {
  choicesOf,
  destinationsOf,
  detailsOf,
  explain,
  goTo,
  markSeen,
  type Destination,
} from "./go.js";
import { clamp, Rows } from "./rows.js";
import { Screen, type Size } from "./screen.js";

/** Each group can take seconds to read, so it is followed apart from the list. */
const EXTRA_FIELDS = [
  ["change_overlap_summary"],
  ["usage_cost_usd", "context_percent", "quota_percent"],
];
/** Ages such as `4m` grow even when the list does not change. */
const REDRAW_MS = 1000;
const DETAILS_REFRESH_MS = 3000;
const HINTS = "↑↓ move  Enter attach  Space details  s seen  / filter  ? help  q quit";

/** Text that covers the list until it is closed. */
interface Page {
  lines(terminal: Terminal): string[];
  hints: string;
  /** The agent that Enter and `s` are about. */
  agent?: Agent;
  /** What the keys from 1 on do. */
  choices?: (() => Promise<void>)[];
}

export async function watchOnScreen(
  shared: SharedOperations,
  { query, first, rest }: { query: ListQuery; first: AgentList; rest: AsyncIterable<AgentList> },
  { fields, sort }: ListFlags,
  signal: AbortSignal,
): Promise<void> {
  const attentionOrder = await shared.call("attentionOrder");
  const rows = new Rows(first, { fields, sort, attentionOrder });
  const live = new LiveList(shared, rows, signal);
  const screen = await live.open();
  const follow = async (lists: AsyncIterable<AgentList>, take: (list: AgentList) => void) => {
    for await (const list of lists) {
      take(list);
      screen.draw();
    }
  };
  const timer = setInterval(() => screen.draw(), REDRAW_MS);
  try {
    for (const extraFields of fields ? [] : EXTRA_FIELDS) {
      const lists = shared.stream("follow", { ...query, fields: [], extraFields }, { signal });
      live.attempt(follow(lists, (list) => rows.setExtras(extraFields, list)));
    }
    await Promise.race([follow(rest, (list) => rows.setList(list)), live.left]);
  } finally {
    clearInterval(timer);
    screen.close();
  }
}

class LiveList {
  private leave!: () => void;
  onError!: (error: unknown) => void;
  readonly left = new Promise<void>((...settle) => ([this.leave, this.onError] = settle));
  private screen!: Screen;
  private page?: Page;
  /** The page's first line in view. */
  private offset = 0;
  private height = 0;
  private isTyping = false;
  private isAttaching = false;
  /** Takes the place of the hints until the next key. */
  private message?: Span;

  constructor(
    private readonly shared: SharedOperations,
    private readonly rows: Rows,
    private readonly signal: AbortSignal,
  ) {}

  async open(): Promise<Screen> {
    this.screen = await Screen.create(this);
    this.screen.open();
    return this.screen;
  }

  lines({ width, height }: Size): string[] {
    const terminal = { ...terminalOf(), width };
    const { rows, page } = this;
    const hints: Span = this.isTyping
      ? { text: `/${rows.filter}`, mark: "▏" }
      : { text: page?.hints ?? HINTS, style: "dim" };
    const footer = this.message
      ? paragraphOf(this.message, terminal).slice(0, 3)
      : [lineOf(hints, terminal)];
    this.height = Math.max(0, height - footer.length - 1);
    const body = page ? this.pageLines(page, terminal) : listLines(rows, terminal, this.height);
    return [headline(rows, terminal), ...fill(body, this.height), ...footer].slice(0, height);
  }

  onKey(key: Key): void {
    this.message = undefined;
    if (key.ctrl && key.name === "c") this.leave();
    else if (key.ctrl && key.name === "z")
      this.attempt(this.screen.lend(() => process.kill(0, "SIGTSTP")));
    else if (!(this.isTyping && this.type(key))) this.command(key);
    this.screen.draw();
  }

  onLog(line: string): void {
    this.message = { text: wordsOfLog(line), style: "red" };
    this.screen.draw();
  }

  /** Shows the failure of an action, which must not end the list. */
  attempt(action: Promise<void>): void {
    void action
      .catch((error: unknown) => (this.message = { text: messageOf(error), style: "red" }))
      .then(() => this.screen.draw());
  }

  private pageLines(page: Page, terminal: Terminal): string[] {
    const lines = page.lines(terminal);
    this.offset = clamp(this.offset, 0, lines.length - this.height);
    const rest = lines.slice(this.offset);
    if (rest.length <= this.height) return rest;
    const text = `↓ ${rest.length - this.height + 1} more lines`;
    return [...rest.slice(0, this.height - 1), lineOf({ text, style: "dim" }, terminal)];
  }

  /** Edits the filter. Returns false for a key that is not for it, such as an arrow. */
  private type({ name, ctrl, sequence = "" }: Key): boolean {
    const { rows } = this;
    if (name === "return" || name === "enter") this.isTyping = false;
    else if (name === "backspace") rows.setFilter(rows.filter.replace(/.$/u, ""));
    else if (ctrl && name === "u") rows.setFilter("");
    else if (printable(sequence) === sequence) rows.setFilter(rows.filter + sequence);
    else return false;
    return true;
  }

  private command({ name, sequence = "" }: Key): void {
    const { rows, page } = this;
    const key = printable(sequence) === sequence ? sequence : (name ?? "");
    const agent = page ? page.agent : rows.selected;
    const step = stepOf(key, Math.max(1, this.height - 8));
    const choice = page?.choices?.[Number(key) - 1];
    if (step && page) this.offset += step;
    else if (step) rows.move(step);
    else if (choice) this.attempt(choice());
    else if (page && [" ", "?", "escape"].includes(key)) this.show(undefined);
    else if (key === "q") this.leave();
    else if (key === "?") this.showHelp();
    else if (key === "/" || key === "escape") this.startFilter(key === "/");
    else if (agent && key === " ") this.showDetails(agent);
    else if (agent && key === "return") this.attempt(this.attach(agent));
    else if (agent && key === "s") this.attempt(this.markSeen(agent));
  }

  private show(page: Page | undefined): void {
    this.page = page;
    this.offset = 0;
  }

  private startFilter(isTyping: boolean): void {
    this.show(undefined);
    this.rows.setFilter("");
    this.isTyping = isTyping;
  }

  private showHelp(): void {
    this.show({ lines: (terminal) => helpLines(this.rows, terminal), hints: "Esc back  q quit" });
  }

  private showDetails(agent: Agent): void {
    const page: Page = {
      agent,
      lines: (terminal) => ["", lineOf({ text: `Reading ${agent.name}…` }, terminal)],
      hints: "↑↓ scroll  Enter attach  s seen  Space back  q quit",
    };
    let collisions: Span[] = [];
    // Apart from the summary, which need not wait for the peers.
    const readCollisions = async () => {
      const query = { workspace: agent.id, fields: ["change_overlaps"] };
      const found = await this.shared.call("metadata", query).catch(() => undefined);
      collisions = overlapsIn(found?.data.change_overlaps?.value).map(collisionSpan);
    };
    const read = async () => {
      if (this.page !== page) return;
      this.attempt(readCollisions());
      try {
        const detail = await this.shared.call("agent", { workspace: agent.id, ...SUMMARY_QUERY });
        page.lines = (terminal) => [
          "",
          ...formatSummary(detail, terminal),
          "",
          ...collisions.flatMap((span) => paragraphOf(span, terminal)),
        ];
      } catch (error) {
        const text = messageOf(error);
        page.lines = (terminal) => ["", ...paragraphOf({ text, style: "red" }, terminal)];
      }
      setTimeout(() => this.attempt(read()), DETAILS_REFRESH_MS);
    };
    this.show(page);
    this.attempt(read());
  }

  /** Moves on first, since the row may drop to the end of the list. */
  private async markSeen(agent: Agent): Promise<void> {
    this.show(undefined);
    this.rows.move(1);
    await markSeen(this.shared, agent);
    this.message = { text: `Marked ${agent.name} as seen` };
  }

  private async attach({ id, name }: Agent): Promise<void> {
    if (this.isAttaching) return;
    this.isAttaching = true;
    this.message = { text: `Looking for the terminal of ${name}…` };
    try {
      const agent = await this.shared.call("whereabouts", id);
      this.message = undefined;
      const [to] = destinationsOf(agent);
      if (to && agent.certain) await this.go(agent, to);
      else this.offer(agent);
      if (!to) await markSeen(this.shared, agent);
    } finally {
      this.isAttaching = false;
    }
  }

  /** Lets the person choose a pane, or says where else the agent is. */
  private offer(agent: Whereabouts): void {
    const destinations = destinationsOf(agent);
    const canChoose = destinations.length > 0;
    const texts = ["", ...explain(agent), "", ...(canChoose ? choicesOf(agent) : detailsOf(agent))];
    this.show({
      lines: (terminal) => texts.flatMap((text) => paragraphOf({ text }, terminal)),
      hints: `${canChoose ? "Press its number  " : ""}Esc back  q quit`,
      choices: destinations.map((to) => () => this.go(agent, to)),
    });
  }

  private go(agent: Whereabouts, to: Destination): Promise<void> {
    this.show(undefined);
    return goTo(this.shared, agent, to, this.signal, (use) => this.screen.lend(use));
  }
}

/** How far a key moves, if it does. */
function stepOf(key: string, page: number): number | undefined {
  const far = Number.MAX_SAFE_INTEGER;
  const steps = { down: 1, j: 1, up: -1, k: -1, pagedown: page, pageup: -page };
  return new Map(Object.entries({ ...steps, end: far, G: far, home: -far, g: -far })).get(key);
}

/** The message and error of a line of the log, which is JSON. Any other line stays as it is. */
function wordsOfLog(line: string): string {
  try {
    const entry: unknown = JSON.parse(line);
    if (isRecord(entry)) return [entry.msg, entry.error].filter(Boolean).join(": ");
  } catch {
    // A plugin may write anything.
  }
  return line.trim();
}
