import type { Failure } from "../../core/api/failures.js";
import type { Agent } from "../../core/shapes/fleet.js";

/** Splits the reason of an `unknown` verdict that a failure caused, so that a note can give the cause. */
export function doubtOf({ metadata }: Agent): { summary: string; failure: Failure } | undefined {
  const { attention, attention_reason: reason } = metadata;
  if (attention !== "unknown" || typeof reason !== "string") return undefined;
  const [, summary, cause] = /^(.*? cannot be read): (.+)$/.exec(reason) ?? [];
  return summary && cause ? { summary, failure: { code: "failed", message: cause } } : undefined;
}
