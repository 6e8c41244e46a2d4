import type { FollowedField, TaskPage } from "../../../../core/shapes/fleet.js";
import type { AboutAgent, Update } from "../../parts.js";
import type { Subscriber } from "../connection.js";
import { explain, request } from "../request.js";

const PAGE_SIZE = 8;
const RETRY_MS = 2000;

/** One agent's fields, as the server last described them. */
export class FieldLoader implements Subscriber {
  /** By name. */
  fields = new Map<string, FollowedField>();
  about: Partial<AboutAgent> = {};
  /** Why the server cannot follow the agent, while it cannot. */
  problem?: string;
  /** A refresh is `wanted` until the server has answered, so one that is cut off is sent again. */
  private refreshState?: "wanted" | "begun";
  /** The fields that the server has yet to read. They keep their earlier values meanwhile. */
  private readonly unread = new Set<string>();

  constructor(
    private readonly id: string,
    private readonly onChange: () => void,
  ) {}

  get isRefreshing(): boolean {
    return this.refreshState !== undefined;
  }

  /** Reads every field again, past every cache, unless that is already under way. */
  refresh(): void {
    this.refreshState ??= "wanted";
  }

  parameters(): Record<string, string> {
    return { workspace: this.id, ...(this.refreshState === "wanted" && { force_refresh: "true" }) };
  }

  receive(
    update: Update<FollowedField, AboutAgent> | undefined,
    sent: Record<string, string>,
  ): void {
    if (sent.force_refresh) this.refreshState = "begun";
    if (!update) return;
    const { keys, changed, rest } = update;
    for (const field of Object.values(changed)) {
      if (field.reading) this.unread.delete(field.name);
      else this.unread.add(field.name);
      field.reading ??= this.fields.get(field.name)?.reading;
      this.fields.set(field.name, field);
    }
    this.fields = new Map(keys.map((name) => [name, this.fields.get(name) as FollowedField]));
    this.about = { ...this.about, ...rest };
    this.problem = undefined;
    const isRead = !keys.some((name) => this.unread.has(name));
    if (this.refreshState === "begun" && isRead) this.refreshState = undefined;
    this.onChange();
  }

  fail(message: string): void {
    this.problem = message;
    this.refreshState = undefined;
    this.onChange();
  }
}

/** Loads the pages of one agent's history, one request at a time, and tries again after a failure. */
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
    try {
      this.answer = await request<TaskPage>("history", query);
      this.problem = undefined;
    } catch (error) {
      this.problem = explain(error);
      setTimeout(() => this.reload(), RETRY_MS);
    }
  }
}
