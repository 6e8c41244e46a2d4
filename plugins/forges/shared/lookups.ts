import {
  type Check,
  type Detached,
  type ForgeServer,
  type PullRequest,
  type PullRequestFacts,
  type PullRequestFieldName,
  type Workspace,
} from "fleetmeta/plugin";
import { awaitChecks, endOfWait, recheckTime } from "./awaited-checks.js";
import { attemptsAfter, Cache, type Entry, type Subject } from "./cache.js";
import { Causes } from "./causes.js";
import { tooSlow } from "./connection.js";
import { gitFact, timingOf, type Context } from "./context.js";
import { isTransient, timeoutError, toError } from "./errors.js";
import { History, pushStateOf } from "./history.js";
import { matchPull } from "./match.js";
import {
  basicFacts,
  checkedAt,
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
  private readonly causes: Causes;
  /** What each workspace was last matched to in this process. The cache holds only its fields. */
  private readonly matched = new WeakMap<Workspace, PullRequest | undefined>();
  private readonly running = new Map<string, RunningLookup>();

  constructor(private readonly context: Context) {
    this.cache = new Cache(context);
    this.servers = new Servers(context);
    this.causes = new Causes(context, this.cache.ttl);
  }

  async read(workspace: Workspace, name: PullRequestFieldName) {
    const known = await workspace.share("pull request", () => this.lookUp(workspace), {
      watch: true,
    });
    if (!known) return null;
    const { readings } = known;
    if (name === "pull_request_checked_at") return checkedAt(readings);
    if (name !== "pull_request_failures" && name !== "pull_request_comments") {
      return toFieldValue(readings[name]);
    }
    const subject = { ...known, workspace };
    const { server } = known.target.base;
    return this.causes.read(name, {
      ...subject,
      client: () => this.servers.clientOf(server),
      pull: () => this.pullOf(subject, readings),
    });
  }

  async check(servers: ForgeServer[]): Promise<Check[]> {
    return (await Promise.all(servers.map((server) => this.servers.check(server)))).flat();
  }

  private async lookUp(workspace: Workspace) {
    const [target, commit] = await Promise.all([
      targetOf(workspace, this.context),
      gitFact<string | null>(workspace, "git_commit"),
    ]);
    if (!target || !commit) return undefined;

    const branch = { key: JSON.stringify([workspace.id, target]), target, commit };
    return { ...branch, readings: await this.readAll({ ...branch, workspace }) };
  }

  private async readAll(subject: Subject): Promise<Readings> {
    const { cache } = this;
    const { workspace } = subject;
    const earlier = cache.latest(subject);
    if (earlier && !workspace.forceRefresh && (await cache.isFresh(earlier, subject))) {
      this.expireWith(workspace, earlier);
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
    if (fresh) this.expireWith(workspace, made);
    else workspace.expireAt(Date.now());
    return made.readings;
  }

  /** Only the end of the wait for checks is prompt. Other lookups are left to gather into batches. */
  private expireWith(workspace: Workspace, entry: Entry): void {
    const time = this.cache.expiryOf(entry);
    workspace.expireAt(time, { promptly: entry.push && time === endOfWait(entry.push) });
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
    const { workspace, commit, earlier } = lookup;
    const { signal } = workspace;
    const same = earlier?.commit === commit ? earlier : undefined;
    const history = historyOf(lookup);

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
    const { workspace, target, earlier } = lookup;
    const client = await this.servers.clientOf(target.base.server);
    const pull = await this.match(lookup, history, same?.readings);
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

  /** `same` is what an earlier lookup gave for this very commit. */
  private async match({ workspace, target, commit }: Subject, history: History, same?: Readings) {
    const client = await this.servers.clientOf(target.base.server);
    const earlier = same?.pull_request_url.known?.value;
    const { headRef } = this.context.forge;
    const pull = await matchPull({ target, commit, earlier, history, client, headRef });
    this.matched.set(workspace, pull);
    return pull;
  }

  /** The pull request that these readings are about, which another process may have looked up. */
  private async pullOf(subject: Subject, readings: Readings): Promise<PullRequest> {
    const isIt = (pull?: PullRequest): pull is PullRequest =>
      pull !== undefined && pull.url === readings.pull_request_url.known?.value;
    const last = this.matched.get(subject.workspace);
    if (isIt(last) && last.headCommit === readings.pull_request_head_commit.known?.value)
      return last;
    const pull = await this.match(subject, historyOf(subject), readings);
    if (isIt(pull)) return pull;
    throw new Error("the branch's pull request has just changed");
  }
}

function historyOf({ workspace, target, commit }: Subject): History {
  return new History(workspace, target.branch, target.detached ? commit : undefined);
}
