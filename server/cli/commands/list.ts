import { Option, type Command } from "commander";
import { valueIn } from "../../../core/shapes/values.js";
import type { AgentList } from "../../../core/shapes/fleet.js";
import type { ListQuery } from "../../app/operations.js";
import type { SharedOperations } from "../../socket/shared-operations.js";
import { listQuery, printAgents, sortFields, withListFlags, type ListFlags } from "../agents.js";
import { commaList, withHostFlags, withSharedHost, type HostFlags } from "../host.js";
import { findNamed, foldersOf, splitArguments } from "../arguments.js";
import { terminalOf, withProgress } from "../output/terminal.js";

interface Flags extends HostFlags, ListFlags {
  watch?: boolean;
}

export function list(program: Command): void {
  withHostFlags(withListFlags(program.command("list", { isDefault: true })))
    .description("a table of agents, most urgent first (the default)")
    .argument(
      "[name or path...]",
      "only these agents; or folders or globs, in place of the configured workspaces",
    )
    .option(
      "--sort <key>",
      "order by a field or key; -key reverses, a,b breaks ties, and agents without a value come last",
      commaList,
    )
    .addOption(
      new Option(
        "--format <template>",
        "a Jinja template that prints a line for each agent, such as '{{ name }}: {{ attention }}'",
      ).conflicts(["json", "count"]),
    )
    .option("--count", "print only how many agents match")
    .option(
      "--watch",
      "a live list with keys to filter, see details and attach (? shows them); in a pipe, print again after each change",
    )
    .action(async (words: string[], flags: Flags) => {
      const commands =
        program.args[0] === "list" ? [] : program.commands.map((each) => each.name());
      const { paths, names } = splitArguments(words);
      const find = (shared: SharedOperations) => findNamed(shared, names, words[0], commands);
      const isMixed = paths.length > 0 && names.length > 0;
      if (isMixed) paths.push(...foldersOf(await withSharedHost(flags, {}, find)));

      const { watch } = flags;
      return withSharedHost(flags, { paths, watch, reloads: watch }, async (shared, stopping) => {
        const named = names.length > 0 && !isMixed ? await find(shared) : undefined;
        const query = { ...(await queryFor(shared, flags)), only: named?.map(({ id }) => id) };
        return watch ? follow(shared, query, flags, stopping) : once(shared, query, flags);
      });
    });
}

/** Selects only what will be printed, and what it is sorted by. */
async function queryFor(shared: SharedOperations, flags: Flags): Promise<ListQuery> {
  if (flags.count) return listQuery({ ...flags, fields: [] });
  const { format, fields: chosen = [] } = flags;
  const tracked = format === undefined ? undefined : await shared.call("fieldsOfFormat", format);
  const fields = tracked ? [...chosen, ...tracked] : flags.fields;
  const query = { ...listQuery({ ...flags, fields }), tracked };
  const sorted = sortFields(flags);
  if (sorted.length === 0) return query;
  return fields
    ? { ...query, fields: [...fields, ...sorted] }
    : { ...query, extraFields: [...(query.extraFields ?? []), ...sorted] };
}

/** An extra field that nobody has is no mistake to a list, but a misspelt `--sort` is one. */
async function checkSort(shared: SharedOperations, { agents }: AgentList, flags: Flags) {
  const fields = sortFields(flags).filter((name) =>
    agents.every((agent) => valueIn(agent, name) === undefined),
  );
  if (fields.length > 0) await shared.call("list", { fields, only: [] });
}

async function once(shared: SharedOperations, query: ListQuery, flags: Flags): Promise<void> {
  const agents = await withProgress((onProgress) => shared.call("list", query, { onProgress }));
  await checkSort(shared, agents, flags);
  await printAgents(shared, agents, flags);
}

async function follow(
  shared: SharedOperations,
  query: ListQuery,
  flags: Flags,
  stopping: AbortSignal,
): Promise<void> {
  const { first, rest } = await withProgress(async (onProgress) => {
    const lists = shared.stream("follow", query, { onProgress, signal: stopping });
    return { first: await lists.next(), rest: lists };
  });
  if (first.done) return;
  await checkSort(shared, first.value, flags);
  const isTable = !flags.json && !flags.count && flags.format === undefined;
  if (isTable && terminalOf().interactive) {
    const { watchOnScreen } = await import("../interactive/watch.js");
    await watchOnScreen(shared, { query, first: first.value, rest }, flags, stopping);
  } else {
    await (await import("../live.js")).printEach(shared, first.value, rest, flags);
  }
}
