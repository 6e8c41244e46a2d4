import { access, constants, stat } from "node:fs/promises";
import { delimiter, resolve } from "node:path";
import type { Check, FleetReader, PluginHost } from "fleetmeta/plugin";
import { programOf, addressProblem } from "./destinations.js";
import type { Rule } from "./rules.js";

/** For `fleetmeta doctor`. It runs no program and sends nothing. */
export function checkRules(
  rules: readonly Rule[],
  host: PluginHost,
  fleet?: FleetReader,
): Promise<Check[]> {
  return Promise.all(rules.map((rule) => checkRule(rule, host, fleet)));
}

async function checkRule(rule: Rule, host: PluginHost, fleet?: FleetReader): Promise<Check> {
  const { label: name, when, run, format = "json" } = rule;
  const [list, targetProblem] = await Promise.all([
    fleet?.listAgents({ where: when, fields: [] }).catch((error: unknown) => error as Error),
    run ? programProblem(rule, host) : addressProblem(rule),
  ]);
  if (list instanceof Error || targetProblem !== undefined) {
    const problems = [list instanceof Error && `when: ${list.message}`, targetProblem];
    return { name, result: "failure", message: problems.filter(Boolean).join("; ") };
  }
  const action = run ? `runs ${programOf(rule, host)}` : `calls a ${format} webhook`;
  const message = `a running server ${action} when ${when}; matching now: ${list?.total_count ?? 0}`;
  const notes = list?.notes ?? [];
  return {
    name,
    result: notes.length > 0 ? "warning" : "ok",
    message: [message, ...notes].join(". "),
  };
}

async function programProblem(rule: Rule, host: PluginHost): Promise<string | undefined> {
  const program = programOf(rule, host);
  const isPath = program.startsWith("/");
  for (const folder of isPath ? [""] : (host.env.PATH ?? "").split(delimiter)) {
    if (await isExecutable(resolve(rule.dir, folder, program))) return undefined;
  }
  if (/\s/.test(rule.run?.[0] ?? "")) {
    return `there is no program '${program}'; no shell splits it, so make each argument an item of run`;
  }
  return isPath ? `${program} is missing, or not executable` : `${program} is not on the PATH`;
}

async function isExecutable(path: string): Promise<boolean> {
  try {
    await access(path, constants.X_OK);
    return (await stat(path)).isFile();
  } catch {
    return false;
  }
}
