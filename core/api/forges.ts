import type { Duration } from "./duration.js";
import type { Awaitable, Json } from "./fields.js";
import type { Check } from "./plugin.js";
import type { PullRequestFieldName } from "./pull-requests.js";

/** A server that the operator allows to be sent a token. A remote's URL never adds one. */
export interface ForgeServer {
  /** Its host name in remote URLs, in lower case. It may end in the `:port` of its HTTP remotes. */
  name: string;
  /** Other host names that its remotes may have. */
  aliases?: readonly string[];
  /** The address that every request's path is appended to. */
  apiUrl: string;
  /** The path that it is served under, such as `/git`, which its HTTP remotes start with. */
  urlPrefix?: string;
  /** The variables that may hold its token; the first that is set wins. Their values are secrets. */
  tokenVariables?: readonly string[];
  /** Where to find its token when none of the variables is set. */
  login?: ForgeLogin;
}

/** Where the forge's own program keeps a user's token for one server. */
export interface ForgeLogin {
  /** Its YAML files. Only the first that exists is read. */
  files: readonly string[];
  /** The keys that lead to the token in that file. */
  keys: readonly string[];
  /** The program, which is run when the file holds no token. */
  program: string;
  /** The arguments with which it prints the token, which a flag that names the server may end. */
  args: readonly string[];
  /** Changes to its environment. Unset any variable whose token it would print for every server. */
  env?: Readonly<Record<string, string | undefined>>;
  /** The command that logs in, for the message that says that there is no token. */
  remedy: string;
}

/** The parts of a git remote's URL. */
export interface RemoteAddress {
  /** As written, so it may be an SSH alias. */
  hostname: string;
  /** Absent when the URL names none. */
  port?: number;
  /** Such as `group/subgroup/app`: in lower case, without `.git` and outer slashes. */
  path: string;
  /** Whether git connects through SSH. */
  ssh: boolean;
}

/** A token, and where it was found. */
export interface ForgeToken {
  /** Sent as a bearer token. */
  secret: string;
  /** For messages, such as the name of a variable. */
  source: string;
}

/** What matching needs to know about a pull request. A plugin may add keys for its own use. */
export interface PullRequest {
  /** Its number in its repository. */
  number: number;
  /** Its page. */
  url: string;
  /** Its title. */
  title: string;
  /** Whether it is open, closed or merged. */
  state: "OPEN" | "CLOSED" | "MERGED";
  /** Whether it is a draft. */
  draft: boolean;
  /** The branch that it is to be merged into. */
  base: string;
  /** The full id of its latest commit. */
  headCommit: string;
  /** The full id of the commit that merged it, if any. */
  mergeCommit?: string | null;
  /**
   * When it last changed, which a push must count as, in ISO 8601. Checks are awaited for five minutes
   * from then, or else from when fleetmeta first sees the commit.
   */
  updatedAt?: string;
  /** The path of the repository that it comes from; null when that is not known. */
  source: string | null;
}

/** A value or an error for each field. A field that is left out is null. */
export type PullRequestFacts = Partial<Record<PullRequestFieldName, Json | Error>>;

/** The last known value of each field, and since when it has had it, in milliseconds since the epoch. */
export type PreviousFacts = Partial<Record<PullRequestFieldName, { value: Json; since: number }>>;

/** A search for the pull requests from one branch. */
export interface PullRequestSearch {
  /** The path of the repository that pull requests go to. */
  repository: string;
  /** The name of the head branch. */
  branch: string;
  /** The local commit, for a forge that cannot find every pull request by name. */
  commit: string;
  /** The repositories that a match may come from. Pull requests from any other are dropped. */
  sources: readonly string[];
  /** Whether the branch is pushed to `repository`. If that is a fork, search its parent too. */
  searchParent: boolean;
}

/** A failing check, for `pull_request_failures`. The host cleans, redacts and shortens its texts. */
export interface FailingCheck {
  /** As in `pull_request_failing_checks`. */
  name: string;
  /** Its page. */
  url: string | null;
  /** What it says about itself, such as its annotations. Its start is shown when there is no log. */
  description?: string | null;
  /** Its log, up to the end of the step that failed. It is called for the first ten checks that have it. */
  readLog?(): Promise<string>;
}

/** A comment, for `pull_request_comments`. The host cleans, redacts and shortens its texts. */
export interface ReviewComment {
  /** The file that it is about; null for one about the whole pull request. */
  path: string | null;
  /** The line in that file. */
  line: number | null;
  /** Its author's login; null for a deleted account. */
  author: string | null;
  /** What it says. */
  text: string;
  /** Its page. */
  url: string | null;
}

/**
 * The queries that a forge plugin supplies for one server. Each must throw when it cannot answer in
 * full, since an empty or incomplete list reads as "no pull request". Throw a {@link permanentError}
 * where a retry would not help.
 */
export interface ForgeClient<Pull extends PullRequest = PullRequest> {
  /** The pull requests of every state from a branch, newest first, and the default branch. */
  find(search: PullRequestSearch): Promise<{ pulls: Pull[]; defaultBranch?: string }>;
  /** One pull request, for a branch that tracks its {@link Forge.headRef}. */
  get(repository: string, number: number): Promise<Pull>;
  /**
   * The fields that a {@link PullRequest} does not hold, such as checks and reviews; see
   * {@link PULL_REQUEST_FIELDS}, whose internal ones feed `attention`. Give an Error, never null, for
   * what the token may not read. {@link stackFacts} gives the two fields about an unprotected base.
   * `previous` is for an answer that is to be believed only once it has held for a while. It is
   * empty unless the workspace's last lookup found this pull request at this commit.
   */
  describe(pull: Pull, previous: PreviousFacts): Promise<PullRequestFacts>;
  /** The ids of its latest commits, which match a branch that has not fetched the last of them. */
  commitsOf?(pull: Pull): Promise<string[]>;
  /**
   * The names of the checks of its newest earlier commit that has any. It is called only soon after a
   * push whose checks pass so far, to see whether more are to come.
   */
  earlierChecksOf?(pull: Pull): Promise<string[]>;
  /**
   * Why an open pull request's checks fail. It is called only when `pull_request_failures` is asked
   * for. Without it, that field has the failing checks with no excerpts.
   */
  failuresOf?(pull: Pull): Promise<FailingCheck[]>;
  /**
   * The words of an open pull request's standing requests for changes, and then the comments of its
   * unresolved threads. It is called only when `pull_request_comments` is asked for, which is null
   * without it.
   */
  commentsOf?(pull: Pull): Promise<ReviewComment[]>;
  /** For `fleetmeta doctor`, if a workspace uses the server. Throwing gives a check too. */
  check?(): Promise<Check[]>;
}

/** A server's response, without the token anywhere in its body. */
export interface ForgeResponse {
  /** The HTTP status. */
  status: number;
  /** The HTTP headers. */
  headers: Headers;
  /** The parsed JSON; undefined for any other body, such as a proxy's error page. */
  body: unknown;
}

/** How to group queries; see {@link ForgeConnection.batch}. */
export interface ForgeBatchOptions<K> {
  /** The most keys in one batch. */
  maxSize: number;
  /** Marks the keys that the server may be slow to answer, of which the first batch holds six. */
  isCostly?(key: K): boolean;
}

/** The way to one server. It adds the token, and obeys proxies and rate limits. */
export interface ForgeConnection {
  /**
   * Requests `apiUrl` + `path`, with POST when there is a `body` to send as JSON. Rejects on a
   * rate limit, a timeout and HTTP 401, 502 and 504. A redirect is returned, and never followed.
   * Requests outside a batch are not limited in number, so bound them yourself.
   */
  request(
    path: string,
    options?: { body?: object; headers?: Record<string, string> },
  ): Promise<ForgeResponse>;
  /**
   * The last MiB of the text at `apiUrl` + `path`. It follows one redirect, without the token, and
   * rejects unless that ends in HTTP 200. A rate limit on it pauses only other logs.
   */
  readLog(path: string): Promise<string>;
  /**
   * Like {@link PluginHost.batch}, but batches go one at a time, shrink while the server is slow, and
   * are halved and sent again when `loadMany` meets
   * HTTP 502 or 504 or throws a {@link tooLargeError}.
   */
  batch<K, V>(
    loadMany: (keys: K[]) => Promise<(V | Error)[]>,
    options: ForgeBatchOptions<K>,
  ): (key: K) => Promise<V>;
  /** The token that requests carry. */
  token(): Promise<ForgeToken>;
  /** Makes the next request look for the token again, as it does after HTTP 401. */
  forgetToken(): void;
}

/**
 * What is particular to one kind of forge: its servers, and three queries. {@link PluginHost.forge}
 * does the rest, and `attention` then works as it does for the built-in forges:
 *
 * - It finds the server behind each remote, through `insteadOf`, SSH aliases, ports and subgroups.
 * - It matches the branch to a pull request, with forks, reused names and stacks.
 * - It caches answers for every process, serves the last known values after a failure, and obeys
 *   rate limits.
 * - It finds the token, sends it to `apiUrl` alone, and keeps it out of values, logs and the cache.
 *
 * `examples/plugins/anvil.js` is a whole forge plugin.
 */
export interface Forge<Server extends ForgeServer, Pull extends PullRequest> {
  /** The forge's name, for `fleetmeta doctor`. A remote of this name ranks above `origin`. */
  title: string;
  /**
   * A checkout has the fields when one of its remotes is on one of these. Take them from the
   * operator's configuration, never from a remote. With none, the plugin costs nothing.
   */
  servers: readonly Server[];
  /** The ref of a pull request's head, with `N` for its number, such as `refs/pull/N/head`. */
  headRef: string;
  /** How long an answer is cached; 60 seconds by default. */
  ttl?: Duration;
  /** The percentage of a rate limit that is left for the agents; 10 by default. */
  reserve?: number;
  /** The `remote.NAME.*-resolved` key with which the forge's own program picks the repository. */
  resolvedKey?: string;
  /** The repository at an address, or undefined if there can be none. By default its `path`. */
  repositoryAt?(address: RemoteAddress, server: Server): string | undefined;
  /**
   * Replaces the search of a server's `tokenVariables` and `login`. Throws when there is no token,
   * with a remedy and nothing that differs between workspaces.
   */
  findToken?(server: Server): Awaitable<ForgeToken>;
  /** Recognises a rate limit that neither HTTP 429 nor the usual headers show. */
  isRateLimited?(response: ForgeResponse): boolean;
  /** Runs when a server is first needed, so it is the place to import the plugin's queries. */
  connect(server: Server, connection: ForgeConnection): Awaitable<ForgeClient<Pull>>;
}

/** A forge's failure that a retry will not fix, so it is cached for as long as a value. */
export function permanentError(message: string): Error {
  return Object.assign(new Error(message), { name: "PermanentError" });
}

/** For a batch that exceeded a forge's limits, where a smaller one may succeed. */
export function tooLargeError(message: string): Error {
  return Object.assign(new Error(message), { name: "TooLargeError" });
}
