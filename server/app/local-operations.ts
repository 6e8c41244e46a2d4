import type { Service } from "../../core/base/di.js";
import { describeQueries } from "../../core/features/queries/describe.js";
import { Registry } from "../../core/plugins/registry.js";
import type { Runtime } from "../../core/runtime.js";
import { WorkspaceIndex } from "../../core/workspaces/workspace-index.js";
import type { Operations } from "./operations.js";
import { VERDICT } from "./verdict.js";

/**
 * Implements the operations with the services of a runtime in this process. Most services are
 * imported on first use, so that a short command evaluates only the modules that it needs.
 */
export function localOperations(runtime: Pick<Runtime, "get">, disposed: AbortSignal): Operations {
  const index = runtime.get(WorkspaceIndex);

  /** Makes a getter for a service whose class has yet to be imported. */
  function lazy<T>(importClass: () => Promise<Service<T>>): () => Promise<T> {
    let service: Service<T> | undefined;
    return async () => {
      service ??= await importClass();
      disposed.throwIfAborted();
      return runtime.get(service);
    };
  }

  const agentReader = lazy(
    async () => (await import("../../core/features/diagnostics/agent-reader.js")).AgentReader,
  );
  const changes = lazy(async () => (await import("../../core/fleet/changes.js")).Changes);
  const content = lazy(
    async () => (await import("../../core/features/content/content.js")).Content,
  );
  const defaultWorkspace = lazy(
    async () => (await import("../../core/fleet/default-workspace.js")).DefaultWorkspace,
  );
  const doctor = lazy(
    async () => (await import("../../core/features/diagnostics/doctor.js")).Doctor,
  );
  const explainer = lazy(
    async () => (await import("../../core/features/diagnostics/explainer.js")).Explainer,
  );
  const fleet = lazy(async () => (await import("../../core/fleet/fleet.js")).Fleet);
  const hooks = lazy(async () => (await import("../../core/status/hooks.js")).Hooks);
  const inventory = lazy(
    async () => (await import("../../core/features/diagnostics/inventory.js")).Inventory,
  );
  const lineFormat = () => import("../../core/fleet/line-format.js");
  const locator = lazy(async () => (await import("../../core/fleet/locator.js")).Locator);
  const management = lazy(
    async () => (await import("../../core/features/management/management.js")).Management,
  );
  const queries = lazy(
    async () => (await import("../../core/features/queries/queries.js")).Queries,
  );
  const statuses = lazy(async () => (await import("../../core/status/statuses.js")).Statuses);
  const trust = lazy(async () => (await import("../../core/features/trust/trust.js")).Trust);
  const waiting = lazy(async () => (await import("../../core/fleet/waiting.js")).Waiting);

  return {
    list: async (query) => (await fleet()).list(query),
    advice: async (options) => (await fleet()).advice(options),
    metadata: async (target, query) => (await fleet()).metadata(target, query),
    agent: async (target, options) => (await fleet()).agent(target, options),
    readAgent: async (name, options) => (await agentReader()).read(name, options),
    async *follow(query, signal) {
      yield* (await changes()).follow(query, signal);
    },
    wait: async (query, options) => (await waiting()).until(query, options, VERDICT),
    attentionOrder: async () =>
      (await import("../../plugins/collectors/attention/decide.js")).ATTENTION,

    report: async (...args) => (await statuses()).report(...args),
    workspaceName: async (target) => (await statuses()).nameOf(target),
    history: async (target, paging) => (await statuses()).history(target, paging),

    explain: async (field, target, options) => (await explainer()).explain(field, target, options),
    doctor: async () => (await doctor()).examine(),
    plugins: async () => (await inventory()).list(),
    pluginStats: async () => (await inventory()).stats(),

    content: {
      get: async (expression, query) => (await content()).get(expression, query),
      document: async (name, query) => (await content()).document(name, query),
      list: async (query) => (await content()).list(query),
      contexts: async (expression, query) => (await content()).contexts(expression, query),
    },
    find: {
      one: async (target, options) => (await locator()).one(target, options),
      all: async (word, options) => (await locator()).all(word, options),
      names: async (options) => (await locator()).names(options),
      fields: async (options) => (await locator()).fields(options),
    },
    format: {
      fields: async (template) => (await lineFormat()).fieldsOfFormat(template),
      apply: async (template, agents) => (await lineFormat()).applyFormat(template, agents),
    },
    hooks: {
      programs: async () => (await hooks()).programs(),
      settings: async (program) => (await hooks()).settings(program),
      mayBeRunningAsHook: async (reporter) => (await hooks()).mayBeRunningAsHook(reporter),
      read: async (...args) => (await hooks()).read(...args),
    },
    trust: {
      review: async (target) => (await trust()).review(target),
      reviewAll: async () => (await trust()).reviewAll(),
      list: async (target) => (await trust()).list(target),
      revoke: async (target) => (await trust()).revoke(target),
    },
    management: {
      get offered() {
        return index.entries.some(({ source }) => source.manage !== undefined);
      },
      projects: async (signal) => (await management()).projects(signal),
      roles: async (project, signal) => (await management()).roles(project, signal),
      create: async (agent, signal) => (await management()).create(agent, signal),
      transition: async (name, transition, signal) =>
        (await management()).transition(name, transition, signal),
    },
    queries: {
      describe: () => describeQueries(runtime.get(Registry)),
      run: async (name, call, signal) => (await queries()).run(name, call, signal),
      format: async (name, result) => (await queries()).format(name, result),
    },
    roots: {
      canBeFleet: !index.configured,
      cwd: index.definition.cwd,
      useAsFleet: (roots) => index.useRoots(roots),
      defaultWorkspace: async (...args) => (await defaultWorkspace()).idFor(...args),
    },
  };
}
