import { createRedactor } from "../base/secrets.js";

/**
 * A JavaScript expression for a function that removes secrets from a text as the host does, those
 * among its own process's variables included. It is for a hook's `content` that runs inside an agent
 * program and stores text itself.
 */
export const REDACT_SOURCE = `(${String(createRedactor)})(process.env).redact`;
