import { failureError, shellQuote } from "../api/index.js";
import type { WorkspaceState } from "../workspaces/workspace-state.js";
import type { CollectorResult } from "./definitions.js";

/** Why a collector's fields may not run yet, with the remedy. Undefined when they may. */
export function untrustedError(
  { trust }: CollectorResult,
  workspace: WorkspaceState,
): Error | undefined {
  if (!trust || trust.granted) return undefined;
  const { file, unapprovable } = trust.request;
  const untrusted = (message: string, remedy: string) =>
    failureError({ code: "untrusted", message, remedy });
  if (unapprovable !== undefined) {
    return untrusted(
      `${file} is not trusted, and cannot be approved because ${unapprovable}`,
      "set trust: true on its source, or pass --trust",
    );
  }
  const target = workspace.remote ? workspace.name : workspace.path;
  const word = /^[\w./:@+-]+$/.test(target) ? target : shellQuote(target);
  return untrusted(`${file} is not trusted`, `run: fleetmeta trust ${word}`);
}
