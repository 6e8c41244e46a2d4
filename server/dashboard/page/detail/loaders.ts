import type { AgentUpdate, FieldReading, TaskPage } from "../../../../core/shapes/fleet.js";
import { events, explain, request } from "../request.js";

/** One load may be held up by a slow field, while a second keeps the others current. */
const MOST_LOADS = 2;
const PAGE_SIZE = 8;
/** The history may come from another machine, and no heartbeat tells that it is on its way. */
const TIMEOUT_MS = 60_000;

export interface Field {
  name: string;
  description: string;
  /** Absent until the field has first been read. */
  reading?: FieldReading;
}

/** One request for an agent's fields. */
interface Load {
  forced: boolean;
  /** The fields that it has yet to deliver. Undefined until the server has named them. */
  awaited?: Set<string>;
}

/** Loads one agent's fields, each as it is ready. A field that is being read is not asked for again. */
export class FieldLoader {
  /** By name. */
  fields = new Map<string, Field>();
  spec?: { spec: string | null; error?: string };
  /** Why the latest load failed, if it did. */
  problem?: string;
  private readonly loads = new Set<Load>();
  /** Whether the agent has changed since the latest load began. */
  private isDue = false;
  /** The fields that were being read when the agent last changed. */
  private readonly skipped = new Set<string>();

  constructor(
    private readonly id: string,
    private readonly signal: AbortSignal,
    private readonly onChange: () => void,
  ) {}

  get isRefreshing(): boolean {
    return [...this.loads].some(({ forced }) => forced);
  }

  /** Loads the fields again, as soon as there is room. */
  reload(): void {
    this.isDue = true;
    this.startIfDue();
  }

  /** Reads every field again, past every cache, unless that is already under way. */
  refresh(): void {
    if (!this.isRefreshing) void this.run({ forced: true }, []);
  }

  private startIfDue(): void {
    const loads = [...this.loads];
    const isFull = loads.length >= MOST_LOADS || loads.some(({ awaited }) => !awaited);
    if (!this.isDue || isFull || this.signal.aborted) return;
    this.isDue = false;
    const skip = loads.flatMap(({ awaited = [] }) => [...awaited]);
    for (const name of skip) this.skipped.add(name);
    void this.run({ forced: false }, skip);
  }

  private async run(load: Load, skip: string[]): Promise<void> {
    this.loads.add(load);
    this.problem = undefined;
    this.onChange();
    const query = { workspace: this.id, skip: skip.join(), force_refresh: String(load.forced) };
    try {
      for await (const update of events<AgentUpdate>("dashboard/agent", query, this.signal)) {
        this.apply(update, load, skip);
        this.onChange();
      }
    } catch (error) {
      this.problem = explain(error);
    }
    this.loads.delete(load);
    this.onChange();
    this.startIfDue();
  }

  private apply({ name, data }: AgentUpdate, load: Load, skip: string[]): void {
    if (name === "spec") {
      this.spec = data;
    } else if (name === "outline") {
      const known = this.fields;
      this.fields = new Map(
        data.fields.map((each) => [each.name, { ...known.get(each.name), ...each }]),
      );
      load.awaited = new Set([...this.fields.keys()].filter((each) => !skip.includes(each)));
      // What an earlier load delivers after a forced one may be the older value.
      if (load.forced) for (const other of this.loads) if (other !== load) other.awaited?.clear();
    } else if (load.awaited?.delete(data.name)) {
      const field = this.fields.get(data.name);
      if (field) field.reading = data;
      if (this.skipped.delete(data.name)) this.isDue = true;
    }
  }
}

/** Loads the pages of one agent's history, one request at a time. */
export class HistoryPager {
  answer?: TaskPage;
  /** Why the latest request failed, if it did. */
  problem?: string;
  private page = 1;
  private isLoading = false;
  private isDue = false;

  constructor(
    private readonly id: string,
    private readonly signal: AbortSignal,
    private readonly onChange: () => void,
  ) {}

  /** Moves by this many pages, but never past the first or the last. */
  turn(step: number): void {
    const page = Math.max(Math.min(this.page + step, this.answer?.total_pages ?? 1), 1);
    if (page === this.page) return;
    this.page = page;
    this.reload();
  }

  reload(): void {
    this.isDue = true;
    if (!this.isLoading) void this.loadWhileDue();
  }

  private async loadWhileDue(): Promise<void> {
    this.isLoading = true;
    while (this.isDue && !this.signal.aborted) {
      this.isDue = false;
      await this.load();
      // The history may have shrunk.
      this.turn(0);
      this.onChange();
    }
    this.isLoading = false;
  }

  private async load(): Promise<void> {
    const query = { workspace: this.id, page: String(this.page), page_size: String(PAGE_SIZE) };
    const signal = AbortSignal.any([this.signal, AbortSignal.timeout(TIMEOUT_MS)]);
    try {
      this.answer = (await (await request("history", query, signal)).json()) as TaskPage;
      this.problem = undefined;
    } catch (error) {
      this.problem = explain(error);
      this.page = this.answer?.page ?? 1;
    }
  }
}
