import type { Awaitable } from "./fields.js";
import type { Workspace } from "./workspace.js";

/** The layers of a template's context, lowest first. */
export type ContextLayer =
  "system" | "agent" | "project" | "metadata" | "category" | "collection" | "file" | "transient";

/** What an extractor knows about the document that is being rendered. */
export interface ExtractRequest {
  workspace?: Workspace;
  now: Date;
  /** The dotted names that the templates use. */
  names: readonly string[];
}

/** Adds variables to one layer of a template's context. */
export interface Extractor {
  layer: ContextLayer;
  /** Gives top-level variables. */
  extract(request: ExtractRequest): Awaitable<Record<string, unknown> | undefined>;
}
