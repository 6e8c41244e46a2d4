import * as z from "zod";
import { Content } from "../../core/content/content.js";
import { UsageError } from "../../core/errors.js";
import { Fleet } from "../../core/fleet/fleet.js";
import type { Runtime } from "../../core/runtime.js";
import { REPORTED_STATUSES } from "../../core/status/report-files.js";
import { pagingShape } from "../../core/status/shapes.js";
import { Statuses } from "../../core/status/statuses.js";
import { Waiting } from "../../core/status/waiting.js";
import { startRuntime } from "../start.js";
import { checked } from "./checked.js";
import type { ContentOptions, Host, HostOptions } from "./types.js";

/** Kept beside the hosts, so that none of the inside can be reached through one. */
const runtimes = new WeakMap<Host, Runtime>();

/**
 * Starts a host, which shares nothing with any other. Wrong settings or plugins reject with an
 * error whose `name` is `ConfigError`.
 */
export async function createHost(options: HostOptions = {}): Promise<Host> {
  const { paths, configFile, config, plugins, trust, watch, env, cwd } = options;
  const runtime = await startRuntime({
    paths,
    configFile,
    config,
    plugins,
    trust,
    watch,
    env,
    cwd,
  });
  const fleet = runtime.get(Fleet);
  const statuses = runtime.get(Statuses);

  /** The core hands the same object to every caller, so a change to it would reach them all. */
  async function copyOf<T>(answer: () => Promise<T>): Promise<T> {
    runtimeOf(host);
    return structuredClone(await answer());
  }

  const host: Host = {
    listAgents: ({ fields, where, forceRefresh } = {}) =>
      copyOf(() => fleet.list({ fields, where, forceRefresh })),
    showAgent: (workspace, { forceRefresh } = {}) =>
      copyOf(() => fleet.agent(nameOf(workspace), { forceRefresh })),
    getMetadata: (workspace, { fields, forceRefresh } = {}) =>
      copyOf(() => fleet.metadata(nameOf(workspace), { fields, forceRefresh })),
    reportStatus: (workspace, status, message) =>
      copyOf(async () => {
        await statuses.report(
          nameOf(workspace),
          checked(z.enum(REPORTED_STATUSES), status),
          message,
        );
      }),
    showTaskHistory: (workspace, { page, pageSize } = {}) =>
      copyOf(() =>
        statuses.history(nameOf(workspace), checked(pagingShape, { page, page_size: pageSize })),
      ),
    waitForAgents: (
      where,
      { fields, timeoutMs: timeout, signal = new AbortController().signal } = {},
    ) => copyOf(() => runtime.get(Waiting).until({ where, fields }, { timeout, signal })),
    getContent: (expression, { pattern, ...rest } = {}) =>
      copyOf(() => runtime.get(Content).get(expression, { ...contentQuery(rest), pattern })),
    listContent: (rest = {}) => copyOf(() => runtime.get(Content).list(contentQuery(rest))),
    dispose() {
      runtimes.delete(host);
      return runtime.dispose();
    },
  };
  runtimes.set(host, runtime);
  return host;
}

export function runtimeOf(host: Host): Runtime {
  const runtime = runtimes.get(host);
  if (!runtime) throw new UsageError("The host was disposed of, or is not one from createHost");
  return runtime;
}

function contentQuery({ workspace, client, forceRefresh }: ContentOptions) {
  return {
    workspace: workspace === undefined ? undefined : nameOf(workspace),
    client,
    forceRefresh,
  };
}

/** The core would take an object for a path, which a caller's parsed request must never become. */
function nameOf(workspace: unknown): string {
  return checked(z.string("A workspace is given by name or id"), workspace);
}
