// Counts each machine once for all its workspaces, and picks out one workspace's part.
import { failureError, withNote, type PluginHost, type Workspace } from "fleetmeta/plugin";
import { gapsAmong, mayConcern, type Gap } from "./gaps.js";
import type { FieldName, OwnPrices } from "./index.js";
import { Ledger, type Counting, type Tally } from "./ledger.js";
import { Prices } from "./prices.js";
import { costOf, sum, tokensOf, type Latest } from "./totals.js";

/** A first count reads every transcript, which over a network may take minutes. */
const COUNTING = { across: "machine", watch: true, timeout: "10m" } as const;

export class Counter {
  private readonly ledger: Ledger;

  constructor(host: PluginHost, ownPrices: OwnPrices) {
    this.ledger = new Ledger(host, new Prices(host, ownPrices));
  }

  /** Of every transcript on the workspace's machine. */
  tally(workspace: Workspace, progress?: Counting["progress"]): Promise<Tally> {
    const count = async () => {
      const { machineId, signal } = workspace;
      return this.ledger.update(machineId, await workspace.transcripts(), { signal, progress });
    };
    return workspace.share("tally", count, COUNTING);
  }

  async field(workspace: Workspace, name: FieldName) {
    const find = () => this.values(workspace);
    const { values, note } = await workspace.share("values", find, { watch: true });
    const value = values[name];
    if (value instanceof Error) throw value;
    return note && name.startsWith("usage_") ? withNote(value ?? null, note) : value;
  }

  private async values(workspace: Workspace) {
    // A workspace that cannot be entered must fail alone, and not in work that the others share.
    await workspace.transcripts();
    const machine = await workspace.share("totals", () => this.totals(workspace), COUNTING);
    const own = new Set<string | undefined>(await workspace.ownFolders(machine.folders));
    const contexts = machine.contexts.filter(({ folder }) => own.has(folder));
    const gaps = machine.gaps.filter((gap) => mayConcern(gap, (folder) => own.has(folder)));
    await refuseIfUnread(workspace, gaps, contexts);

    const total = sum(machine.shares.filter(({ label }) => own.has(label.folder)));
    const cost = costOf(total);
    const { model, tokens, window, program } = contexts[0] ?? {};
    const quotas = machine.quotas.filter((quota) => quota.program === program);
    const [fullest] = quotas.sort((a, b) => b.percent - a.percent);
    const values: Record<FieldName, string | number | Error | undefined> = {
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
    const more = gaps.length > 1 ? ` (and ${gaps.length - 1} more; see fleetmeta usage)` : "";
    return { values, note: gaps[0] && `may be too low: ${gaps[0].problem}${more}` };
  }

  private async totals(workspace: Workspace) {
    const tally = await this.tally(workspace);
    const { contexts } = tally;
    const shares = await tally.shares();
    const gaps = [...tally.gaps, ...gapsAmong(shares)];
    const quotas = tally.quotas.filter(({ resetsAt }) => resetsAt > Date.now());
    for (const { resetsAt } of quotas) workspace.expireAt(resetsAt);
    const folders = new Set([
      ...[...shares.map((it) => it.label), ...contexts].flatMap(({ folder }) => folder ?? []),
      ...gaps.flatMap((gap) => gap.folders),
    ]);
    return { shares, contexts, quotas, gaps, folders: [...folders] };
  }
}

/** A file that cannot be read fails the workspace that it is known to concern, and no other. */
async function refuseIfUnread(workspace: Workspace, gaps: Gap[], contexts: Latest["contexts"]) {
  const { sessions = [] } = gaps.some(({ unread }) => unread) ? await workspace.agent() : {};
  const gap = gaps.find(({ unread, folders }) => {
    if (!unread) return false;
    const { program, session, holdsAll } = unread;
    // Another of the program's files, such as a plugin's journal, may stand in for a database.
    if (holdsAll && contexts.some((it) => it.program === program)) return false;
    return (
      folders.length > 0 ||
      sessions.some((it) => it.program === program && (holdsAll || it.id === session))
    );
  });
  if (gap) throw new Error(gap.problem);
}
