import type { Agent, AgentList } from "../../../core/shapes/fleet.js";
import { sortAgents } from "../../view/order.js";
import { layOut } from "../output/grid.js";
import { columnsFor, notesOf, type TableOptions } from "../output/table.js";
import { age } from "../output/text.js";

/** Below this width the reason and the task share a column, since the selected row has both beneath. */
const WIDE = 160;

/** The rows of the live list: their order, the filter, and which one is selected. */
export class Rows {
  /** Every agent, in order, with its extra fields. */
  all: readonly Agent[] = [];
  /** Those that pass the filter. */
  shown: readonly Agent[] = [];
  filter = "";
  index = 0;
  private top = 0;
  /** Whether the selected row has moved by itself since the last key that chose one. */
  private hasDrifted = false;
  private isInView = true;
  private readonly extras = new Map<
    unknown,
    { byId: ReadonlyMap<string, Agent>; notes: string[] }
  >();
  private laidOut?: { key: string; table: ReturnType<typeof layOut> };

  constructor(
    public list: AgentList,
    private readonly options: TableOptions,
  ) {
    this.setList(list);
  }

  get selected(): Agent | undefined {
    return this.shown[this.index];
  }

  /** Those of the list and of the extra fields. */
  get notes(): string[] {
    return [
      ...new Set([...notesOf(this.list), ...[...this.extras.values()].flatMap((it) => it.notes)]),
    ];
  }

  setList(list: AgentList): void {
    this.list = list;
    const { sort = ["attention"], attentionOrder } = this.options;
    const agents = list.agents.map((agent) =>
      [...this.extras.values()].reduce((all, { byId }) => join(all, byId.get(agent.id)), agent),
    );
    this.all = sortAgents(agents, sort, attentionOrder);
    const { index } = this;
    this.show(index);
    this.hasDrifted ||= this.index !== index;
  }

  /** Adds fields that were read apart from the list, in place of the last ones from that `source`. */
  setExtras(source: unknown, { agents, notes = [] }: AgentList): void {
    this.extras.set(source, { byId: new Map(agents.map((agent) => [agent.id, agent])), notes });
    this.setList(this.list);
  }

  setFilter(filter: string): void {
    this.filter = filter;
    this.show(0);
    this.hasDrifted = false;
  }

  /** A selection that has drifted out of view starts again just above it. */
  move(by: number): void {
    this.index = clamp((this.isInView ? this.index : -1) + by, 0, this.shown.length - 1);
    this.hasDrifted = false;
    this.isInView = true;
  }

  /**
   * Scrolls as little as keeps the selection among `count` rows, and gives the first. The top of the
   * list is what needs someone, so it does not leave that for a row that has dropped.
   */
  scroll(count: number): number {
    this.isInView = !(this.top === 0 && this.hasDrifted && this.index >= count);
    const top = this.isInView ? clamp(this.top, this.index - count + 1, this.index) : 0;
    return (this.top = clamp(top, 0, this.shown.length - count));
  }

  /** Measures every row, so that columns stay put while scrolling, but only when a cell has changed. */
  table(width: number): ReturnType<typeof layOut> {
    const key = [width, ...this.shown.map(({ status_since: since }) => since && age(since))].join();
    if (this.laidOut?.key !== key) {
      const columns = columnsFor(this.shown, this.options.fields, { compact: width < WIDE });
      this.laidOut = { key, table: layOut(columns, width) };
    }
    return this.laidOut.table;
  }

  /** The selection stays with its agent, or goes to the row `otherwise` if that is no longer shown. */
  private show(otherwise: number): void {
    const id = this.selected?.id;
    const words = this.filter.toLowerCase().match(/\S+/g) ?? [];
    this.shown = this.all.filter((agent) => words.every((word) => textOf(agent).includes(word)));
    const index = this.shown.findIndex((agent) => agent.id === id);
    this.index = clamp(index < 0 ? otherwise : index, 0, this.shown.length - 1);
    this.laidOut = undefined;
  }
}

/** `least` wins where the limits cross. */
export const clamp = (value: number, least: number, most: number): number =>
  Math.max(least, Math.min(value, most));

function join(agent: Agent, extra: Agent | undefined): Agent {
  if (!extra) return agent;
  const ofFields = Object.entries(extra.failures ?? {}).filter(([name]) => name in extra.metadata);
  return {
    ...agent,
    metadata: { ...extra.metadata, ...agent.metadata },
    failures: { ...Object.fromEntries(ofFields), ...agent.failures },
  };
}

/** What the filter searches. */
function textOf({ name, project, role, status, current_task: task, metadata }: Agent): string {
  const number = metadata.pull_request_number;
  return [name, project, role, status, task, ...Object.values(metadata)]
    .filter((value) => typeof value === "string")
    .concat(typeof number === "number" ? `#${number}` : [])
    .join(" ")
    .toLowerCase();
}
