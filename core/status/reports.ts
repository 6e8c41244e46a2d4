import { join } from "node:path";
import type { AgentState } from "../api/index.js";
import { inject, service } from "../di.js";
import { Environment } from "../environment.js";

/** What agents have reported about themselves, by workspace id. */
@service()
export class Reports {
  constructor(@inject(Environment) private readonly environment: Environment) {}

  /** The path whose change means that the state may have changed. */
  fileOf(id: string): string {
    return join(this.environment.stateDir, "reports", id);
  }

  /** The agent's state, and when (in milliseconds since the epoch) time alone will change it. */
  stateOf(_id: string): { state: AgentState; expiresAt?: number } {
    return { state: { status: "unknown" } };
  }
}
