import { messageOf, toError } from "../../core/base/errors.js";
import { childOf } from "../../core/base/records.js";
import type { IncomingReport } from "../app/operations.js";

/** The agent waits for its hook, so a server that does not answer is given up soon. */
const TIMEOUT_MS = 5000;

/** Posts a report to a fleetmeta server, with the token in `FLEETMETA_TOKEN`. */
export async function sendReport(server: string, name: string, report: IncomingReport) {
  const base = URL.canParse(server) ? new URL(server) : undefined;
  if (!base || !/^https?:$/.test(base.protocol) || base.username || base.password) {
    throw new Error("--url must be like http://127.0.0.1:8000, with any token in FLEETMETA_TOKEN");
  }
  const path = `${base.pathname.replace(/\/$/, "")}/agents/${encodeURIComponent(name)}/status`;
  const token = process.env.FLEETMETA_TOKEN?.trim();
  if (token && /[^ -~]/.test(token)) throw new Error("FLEETMETA_TOKEN must be one line of ASCII");
  const { status, message, hook } = report;
  const response = await fetch(base.origin + path, {
    method: "POST",
    headers: {
      "content-type": "application/json",
      ...(token && { authorization: `Bearer ${token}` }),
    },
    // The server cannot check a process on this machine.
    body: JSON.stringify({
      status,
      message: message?.slice(0, 4096),
      hook: hook && { ...hook, process: undefined, startedAt: undefined },
    }),
    redirect: "error",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch((error: unknown) => {
    const reason = messageOf(toError(error).cause ?? error);
    throw new Error(`${base.origin} did not answer: ${reason}`, { cause: error });
  });
  const answer: unknown = await response.json().catch(() => undefined);
  if (response.ok && typeof childOf(answer, "agent_name") === "string") return;
  const reason = childOf(answer, "error");
  const said = typeof reason === "string" ? reason : "it does not look like a fleetmeta server";
  throw new Error(`${base.origin} answered ${response.status}: ${said}`);
}
