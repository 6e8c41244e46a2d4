import type { Check } from "fleetmeta/plugin";
import type { Api } from "./api.js";
import type { Availability, Chats } from "./chats.js";
import { messageOf, type Deployment } from "./deployment.js";
import type { Entry } from "./index.js";
import { projectsOf } from "./projects.js";
import type { Transports } from "./transports.js";

/** The oldest Coder version that the tests have recorded responses from. */
const OLDEST = { major: 2, minor: 27 };
const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

type Finding = Omit<Check, "name">;

interface Parts {
  entry: Entry;
  deployment: Deployment;
  api: Api;
  chats: Chats;
  transports: Transports;
}

/** Checks an entry for `fleetmeta doctor`. It changes nothing and connects to no workspace. */
export async function check(parts: Parts, signal: AbortSignal): Promise<Check[]> {
  const { entry, deployment, transports } = parts;
  const [workspaces, transport] = await Promise.all([
    attempt(checkWorkspaces(parts, signal)),
    attempt(transports.probe(signal).then((message) => ({ result: "ok", message }))),
  ]);
  const answers = workspaces.result !== "failure";
  const findings = {
    address: checkAddress(new URL(deployment.url)),
    version: deployment.version && checkVersion(deployment),
    workspaces,
    transport,
    chats: answers && (await attempt(checkChats(parts, signal))),
    projects: answers && entry.manage && (await attempt(checkProjects(parts, signal))),
  };
  return Object.entries(findings).flatMap(([subject, finding]) =>
    finding ? { name: `${deployment.label} ${subject}`, ...finding } : [],
  );
}

function attempt(finding: Promise<Finding>): Promise<Finding> {
  return finding.catch((error: unknown) => ({ result: "failure", message: messageOf(error) }));
}

function checkAddress({ protocol, hostname }: URL): Finding | undefined {
  if (protocol === "https:" || LOOPBACK.test(hostname)) return undefined;
  return { result: "warning", message: "the token travels unencrypted; use an https address" };
}

function checkVersion(deployment: Deployment): Finding {
  const { version = "" } = deployment;
  if (!deployment.isOlderThan(OLDEST)) return { result: "ok", message: `Coder ${version} answers` };
  const message = `Coder ${version} answers, but fleetmeta is written for v${OLDEST.major}.${OLDEST.minor} and later`;
  return { result: "warning", message };
}

async function checkWorkspaces({ entry, api }: Parts, signal: AbortSignal): Promise<Finding> {
  const { count } = await api.page(entry.query, { limit: 1 }, signal);
  const message = `the token in ${entry.token_env} works, and "${entry.query}" finds ${count}`;
  return { result: count > 0 ? "ok" : "warning", message };
}

async function checkChats({ chats }: Parts, signal: AbortSignal): Promise<Finding> {
  const found = await chats.list(signal);
  if (!found) return { result: "ok", message: "Coder has none, so status comes from app statuses" };
  const count = found.filter((chat) => chat.workspace_id && !chat.parent_chat_id).length;
  return { result: "ok", message: `they can be read; ${count} of yours use a workspace` };
}

async function checkProjects({ entry, api, chats }: Parts, signal: AbortSignal): Promise<Finding> {
  const { prompt_parameter: prompt } = entry;
  const ready: string[] = [];
  const byOrganization = new Map<string, Availability>();
  for (const { name, template } of projectsOf(await api.templates(signal))) {
    const parameters = await api.parameters(template.active_version_id, signal);
    if (parameters.some((each) => each.name === prompt)) {
      ready.push(name);
      continue;
    }
    const { organization_id: id } = template;
    const availability = byOrganization.get(id) ?? (await chats.availability(id, signal));
    byOrganization.set(id, availability);
    if ("path" in availability) ready.push(`${name} (through a chat)`);
  }
  if (ready.length > 0) {
    return { result: "ok", message: `agents can be created from: ${ready.join(", ")}` };
  }
  const message = `no template has a parameter "${prompt}", and no chat can be started; add one, set prompt_parameter, or set up Coder Agents`;
  return { result: "warning", message };
}
