// Counts each machine once for all its workspaces, and picks out one workspace's part.
import { failureError, type PluginHost, type Workspace } from "fleetmeta/plugin";
import { Batches } from "./batches.js";
import type { FieldName, OwnPrices } from "./index.js";
import { Ledger, type CountedFile } from "./ledger.js";
import { contextsOf, costOf, problemsOf, quotasOf, sum, tokensOf, type Share } from "./totals.js";

/** A first count reads every transcript, which over a network may take minutes. */
const COUNTING = { across: "machine", watch: true, timeout: "10m" } as const;

export class Counter {
  private readonly ledger: Ledger;
  private readonly batches: Batches;
  private readonly logged = new Set<string>();

  constructor(
    private readonly host: PluginHost,
    ownPrices: OwnPrices,
  ) {
    this.ledger = new Ledger(host);
    this.batches = new Batches(host, ownPrices);
  }

  /** The counts of every transcript on the workspace's machine. */
  files(workspace: Workspace, progress?: (done: number, total: number) => void) {
    const count = async () => {
      const files = await this.ledger.update(
        workspace.machineId,
        await workspace.transcripts(),
        progress,
      );
      // The files that were not yet read when the call ended are not unreadable.
      workspace.signal.throwIfAborted();
      return files;
    };
    return workspace.share("files", count, COUNTING);
  }

  shares(machineId: string, files: readonly CountedFile[], since?: number): Promise<Share[]> {
    return this.batches.shares(machineId, files, since);
  }

  async field(workspace: Workspace, name: FieldName) {
    const values = await workspace.share("values", () => this.values(workspace), { watch: true });
    const value = values[name];
    if (value instanceof Error) throw value;
    return value;
  }

  private async values(
    workspace: Workspace,
  ): Promise<Record<FieldName, string | number | Error | undefined>> {
    const machine = await workspace.share("totals", () => this.totals(workspace), COUNTING);
    const own = new Set<string | undefined>(await workspace.ownFolders(machine.folders));
    await refuseIfUnread(workspace, machine.unread, own);

    const total = sum(machine.shares.filter(({ label }) => own.has(label.folder)));
    const cost = costOf(total);
    const { model, tokens, window, program } =
      machine.contexts.find((it) => own.has(it.folder)) ?? {};
    const quotas = machine.quotas.filter((quota) => quota.program === program);
    const [fullest] = quotas.sort((a, b) => b.percent - a.percent);
    return {
      agent_model: model,
      usage_input_tokens: total.input,
      usage_output_tokens: total.output,
      usage_cache_read_tokens: total.cacheRead,
      usage_cache_write_tokens: total.cacheWrite,
      usage_tokens: tokensOf(total),
      usage_cost_usd: typeof cost === "number" ? cost : failureError(cost),
      context_tokens: tokens,
      context_percent:
        tokens !== undefined && window
          ? Math.min(100, Math.round((100 * tokens) / window))
          : undefined,
      quota_percent: fullest?.percent,
      quota_resets_at: fullest && new Date(fullest.resetsAt).toISOString(),
    };
  }

  /** A field's value has no place for a note, and a command shows no log below an error. */
  private logOnce(problems: string[]): void {
    const [first, ...others] = problems.filter((problem) => !this.logged.has(problem));
    for (const problem of problems) this.logged.add(problem);
    if (!first) return;
    const more = others.length > 0 ? ` (and ${others.length} more)` : "";
    this.host.log.error(`usage may be too low: ${first}${more}`);
  }

  private async totals(workspace: Workspace) {
    const files = await this.files(workspace);
    const shares = await this.shares(workspace.machineId, files);
    this.logOnce(problemsOf(files));
    const contexts = contextsOf(files);
    const quotas = quotasOf(files, Date.now());
    for (const { resetsAt } of quotas) workspace.expireAt(resetsAt);
    const unread = files.filter(({ error }) => error !== undefined);
    const places = [
      ...shares.map((it) => it.label),
      ...contexts,
      ...unread.flatMap((it) => [it.transcript, ...it.counts.labels]),
    ];
    const folders = [...new Set(places.flatMap(({ folder }) => folder ?? []))];
    return { shares, contexts, quotas, unread, folders };
  }
}

/** A file that cannot be read fails the workspace that it is known to concern, and no other. */
async function refuseIfUnread(
  workspace: Workspace,
  unread: CountedFile[],
  own: Set<string | undefined>,
) {
  const { sessions = [] } = unread.length > 0 ? await workspace.agent() : {};
  const file = unread.find(({ transcript: { name, folder, program, session }, counts }) => {
    // What is not one session's log, such as a database, holds all of its program's sessions.
    const holdsAll = !name.includes(".json");
    return (
      own.has(folder) ||
      counts.labels.some((label) => own.has(label.folder)) ||
      sessions.some((it) => it.program === program && (holdsAll || it.id === session))
    );
  });
  if (file) throw new Error(`${file.transcript.path} could not be read: ${file.error}`);
}
