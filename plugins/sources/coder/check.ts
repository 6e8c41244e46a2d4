import type { Check } from "fleetmeta/plugin";
import type { Api } from "./api.js";
import type { Deployment } from "./deployment.js";
import type { Entry } from "./entry.js";
import { messageOf } from "./errors.js";
import { projectsOf } from "./projects.js";
import type { Transports } from "./transports.js";

/** The oldest version whose real answers the tests read. */
const OLDEST = { major: 2, minor: 27 };
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

type Finding = Omit<Check, "name">;

/** Tries an entry against its deployment, reading only, and entering no workspace. */
export async function check(
  { entry, deployment, api, transports }: Parts,
  signal: AbortSignal,
): Promise<Check[]> {
  const findings = new Map<string, Finding | undefined>();
  const [workspaces, transport] = await Promise.all([
    attempt(async () => {
      const { count } = await api.page(entry.query, { limit: 1 }, signal);
      const message = `the token in ${entry.token_env} works, and "${entry.query}" finds ${count}`;
      return { result: count > 0 ? "ok" : "warning", message };
    }),
    attempt(async () => ({ result: "ok", message: await transports.probe(signal) })),
  ]);
  findings.set("address", judgeAddress(new URL(deployment.url)));
  findings.set("version", deployment.version ? judgeVersion(deployment.version) : undefined);
  findings.set("workspaces", workspaces);
  findings.set("transport", transport);
  if (entry.manage && workspaces.result !== "failure") {
    findings.set("projects", await attempt(() => judgeProjects(entry, api, signal)));
  }
  return [...findings].flatMap(([subject, finding]) =>
    finding ? { name: `${deployment.label} ${subject}`, ...finding } : [],
  );
}

interface Parts {
  entry: Entry;
  deployment: Deployment;
  api: Api;
  transports: Transports;
}

function attempt(find: () => Promise<Finding>): Promise<Finding> {
  return find().catch((error: unknown) => ({ result: "failure", message: messageOf(error) }));
}

function judgeAddress({ protocol, hostname }: URL): Finding | undefined {
  if (protocol === "https:" || LOOPBACK.test(hostname)) return undefined;
  return { result: "warning", message: "the token travels unencrypted; use an https address" };
}

function judgeVersion(version: string): Finding {
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
  if ((major - OLDEST.major || minor - OLDEST.minor) >= 0) {
    return { result: "ok", message: `Coder ${version} answers` };
  }
  const message = `Coder ${version} answers, but fleetmeta is written for v${OLDEST.major}.${OLDEST.minor} and later`;
  return { result: "warning", message };
}

async function judgeProjects(entry: Entry, api: Api, signal: AbortSignal): Promise<Finding> {
  const { prompt_parameter: prompt } = entry;
  const ready: string[] = [];
  for (const { name, template } of projectsOf(await api.templates(signal))) {
    const parameters = await api.parameterNames(template.active_version_id, signal);
    if (parameters.includes(prompt)) ready.push(name);
  }
  if (ready.length > 0) {
    return { result: "ok", message: `agents can be created from: ${ready.join(", ")}` };
  }
  const message = `no template has a parameter "${prompt}"; add one, or set prompt_parameter`;
  return { result: "warning", message };
}
