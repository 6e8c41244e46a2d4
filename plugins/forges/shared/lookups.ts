import {
  type Check,
  type Detached,
  type ForgeServer,
  type PullRequestFacts,
  type PullRequestFieldName,
  type Workspace,
} from "fleetmeta/plugin";
import { awaitChecks, recheckTime } from "./awaited-checks.js";
import { attemptsAfter, Cache, type Entry, type Subject } from "./cache.js";
import { tooSlow } from "./connection.js";
import { gitFact, timingOf, type Context } from "./context.js";
import { isTransient, timeoutError, toError } from "./errors.js";
import { History, pushStateOf } from "./history.js";
import { matchPull } from "./match.js";
import {
  basicFacts,
  failedFacts,
  previousFacts,
  toFieldValue,
  toReadings,
  type Readings,
} from "./readings.js";
import { Servers } from "./servers.js";
import { targetOf } from "./target.js";

/** One search for a workspace's pull request, and for its details. */
interface Lookup extends Subject {
  earlier: Entry | undefined;
  /** What is known while the details are still awaited. */
  found?: PullRequestFacts;
}

interface RunningLookup {
  lookup: Lookup;
  work: Detached<{ made: Entry; failed: boolean }>;
  /** Settles once the result is in the cache. */
  saved: Promise<void>;
}

/** What the forge said, and what the cache needs to know about an open pull request. */
interface Answer extends Pick<Entry, "base" | "push"> {
  facts: PullRequestFacts;
}

/** Serves each workspace's pull request from the cache, and asks the forge on a miss. */
export class Lookups {
  private readonly cache: Cache;
  private readonly servers: Servers;
  private readonly running = new Map<string, RunningLookup>();

  constructor(private readonly context: Context) {
    this.cache = new Cache(context);
    this.servers = new Servers(context);
  }

  async read(workspace: Workspace, name: PullRequestFieldName) {
    const all = await workspace.share("pull request", () => this.readAll(workspace), {
      watch: true,
    });
    return all ? toFieldValue(all[name]) : null;
  }

  async check(servers: ForgeServer[]): Promise<Check[]> {
    return (await Promise.all(servers.map((server) => this.servers.check(server)))).flat();
  }

  private async readAll(workspace: Workspace): Promise<Readings | undefined> {
    const { cache, context } = this;
    const [target, commit] = await Promise.all([
      targetOf(workspace, context),
      gitFact<string | null>(workspace, "git_commit"),
    ]);
    if (!target || !commit) return undefined;

    const subject = { workspace, key: JSON.stringify([workspace.id, target]), target, commit };
    const earlier = cache.latest(subject);
    if (earlier && !workspace.forceRefresh && (await cache.isFresh(earlier, subject))) {
      workspace.expireAt(cache.expiryOf(earlier));
      return earlier.readings;
    }

    const wanted = { ...subject, earlier };
    const running = this.join(wanted) ?? this.start(wanted);
    const outcome = await running.work.wait(() => this.overdueError(running)).catch(toError);
    if (outcome instanceof Error) {
      workspace.expireAt(Date.now());
      const facts = { ...failedFacts(outcome), ...running.lookup.found };
      return toReadings(facts, Date.now(), earlier?.readings);
    }
    const { made } = outcome;
    await running.saved;
    // This also makes the fields depend on what the lookup read in its own job.
    const fresh = await cache.isFresh(made, subject);
    workspace.expireAt(fresh ? cache.expiryOf(made) : Date.now());
    return made.readings;
  }

  /**
   * Why to stop waiting for a lookup, if it is time to. A large fleet takes many requests, so time
   * in the queue counts only while the server is slow.
   */
  private overdueError({ lookup, work }: RunningLookup): Error | undefined {
    const { wait } = timingOf(this.context.host);
    const { server } = lookup.target.base;
    const { age, spent } = work.progress();
    if (age < wait) return undefined;
    if (this.servers.connectionTo(server).isSlow) return tooSlow(server, wait);
    return spent < wait ? undefined : timeoutError("timed out after", wait);
  }

  /** A forced refresh wants a newer answer, but does not add to the load of a slow server. */
  private join({ key, commit, workspace }: Lookup): RunningLookup | undefined {
    const running = this.running.get(key);
    if (running?.lookup.commit !== commit) return undefined;
    return !workspace.forceRefresh || this.overdueError(running) ? running : undefined;
  }

  /** The lookup fills the cache even if no field waits for it any more. */
  private start(lookup: Lookup): RunningLookup {
    const { workspace, key, target } = lookup;
    if (workspace.forceRefresh) this.servers.connectionTo(target.base.server).endOutages();
    const work = this.context.host.detach(() => this.refresh(lookup));
    const isLatest = () => this.running.get(key)?.lookup === lookup;
    const saved = work.result
      .then(async ({ made, failed }) => {
        if (isLatest()) await this.cache.save(lookup, made, failed);
      })
      // The fields that wait for the work report its failure.
      .catch(() => undefined)
      .finally(() => isLatest() && this.running.delete(key));
    const running = { lookup, work, saved };
    this.running.set(key, running);
    return running;
  }

  private async refresh(lookup: Lookup): Promise<{ made: Entry; failed: boolean }> {
    const { workspace, target, commit, earlier } = lookup;
    const { signal } = workspace;
    const same = earlier?.commit === commit ? earlier : undefined;
    const history = new History(workspace, target.branch, target.detached ? commit : undefined);

    const {
      facts,
      base,
      push = earlier?.push,
    } = await this.ask(lookup, history, same).catch((thrown: unknown): Answer => ({
      facts: { ...failedFacts(toError(thrown)), ...lookup.found },
    }));
    const { unpushed, lagging } = await pushStateOf(facts, commit, workspace, history);
    // Do not cache a cancelled lookup as a failure of the forge.
    signal.throwIfAborted();
    this.context.signal.throwIfAborted();

    const at = Date.now();
    const attempts = attemptsAfter(facts, lagging, same?.attempts ?? 0);
    const readings = toReadings(facts, at, earlier?.readings);
    const isAwaited = push && facts.pull_request_checks_awaited === true;
    const recheckAt = isAwaited ? recheckTime(push, at) : undefined;
    const made = { commit, unpushed, base, push, at, attempts, recheckAt, readings };
    return { made, failed: isTransient(facts.pull_request_number) };
  }

  private async ask(lookup: Lookup, history: History, same?: Entry): Promise<Answer> {
    const { workspace, target, commit, earlier } = lookup;
    const client = await this.servers.clientOf(target.base.server);
    const matched = same?.readings.pull_request_url.known?.value;
    const { headRef } = this.context.forge;
    const pull = await matchPull({ target, commit, earlier: matched, history, client, headRef });
    if (!pull) return { facts: {} };

    const found = (lookup.found = basicFacts(pull));
    const previous = previousFacts(found, earlier?.readings);
    const describe = async () => ({ ...found, ...(await client.describe(pull, previous)) });
    const { bases } = this.cache;
    if (pull.state !== "OPEN") {
      const wasOpen = earlier?.readings.pull_request_state.known?.value === "OPEN";
      if (wasOpen && pull.state === "MERGED")
        await bases.noteMerge(target.base, pull.base, pull.number);
      return { facts: await describe() };
    }
    // Read before the details, so that a move in between expires them.
    const base = {
      branch: pull.base,
      state: await bases.stateOf(workspace, target.base, pull.base),
    };
    const facts = await describe();
    return { base, ...(await awaitChecks({ workspace, client, pull, facts, earlier })) };
  }
}
