import type { Awaitable, Json } from "./fields.js";
import type { Workspace } from "./workspace.js";

/** The layers of a template's context, lowest first. */
export type ContextLayer =
  "system" | "agent" | "project" | "metadata" | "category" | "collection" | "file" | "transient";

/** An MCP client, as it introduced itself. */
export interface ClientFacts {
  name: string;
  version: string;
}

/** The project whose content is asked for. */
export interface ProjectFacts {
  /** Absent without a workspace. */
  name?: string;
  /** When the workspace's folder was made, where that is known. */
  createdAt?: Date;
  categories: readonly string[];
  collections: readonly string[];
}

/** A folder of documents. */
export interface CategoryFacts {
  name: string;
  description?: string;
  /** Relative to the content root. */
  dir: string;
  patterns: readonly string[];
}

/** A named list of categories and other collections. */
export interface CollectionFacts {
  name: string;
  description?: string;
  categories: readonly string[];
}

/** One document. */
export interface FileFacts {
  /** Relative to the category's folder. */
  path: string;
  /** The same without a template's suffix. */
  name: string;
  /** In bytes, before rendering. */
  size: number;
  /** The times are known only for files on the host's own machine. */
  mtime?: Date;
  ctime?: Date;
}

/** Some of a workspace's fields. */
export interface FieldReadings {
  values: Record<string, Json>;
  /** Why a field is unknown or stale, by its name. */
  errors: Record<string, string>;
}

/**
 * What an extractor knows. One below the `category` layer runs once per request; the others run
 * once per category, collection or file, and are told of it.
 */
export interface ExtractRequest {
  /** Absent when the request names none and there is no default. */
  workspace?: Workspace;
  client?: ClientFacts;
  project: ProjectFacts;
  category?: CategoryFacts;
  /** Absent when the category was asked for directly. */
  collection?: CollectionFacts;
  file?: FileFacts;
  /** The same for the whole request. */
  now: Date;
  /** The dotted names that the request's templates use. */
  names: readonly string[];
  /** Collects these fields of the workspace, or all. What fails is reported with the content too. */
  readFields: (names?: readonly string[]) => Promise<FieldReadings>;
}

/** Removes variables, before those that the extractor returns are added. */
export interface LayerEditor {
  /** Hides a variable of this layer or a lower one. */
  softDelete: (key: string) => void;
  /** Undoes what an earlier extractor of this layer set or hid, uncovering the lower layers. */
  hardDelete: (key: string) => void;
}

/** Adds variables to one layer of a template's context. */
export interface Extractor {
  layer: ContextLayer;
  /**
   * Gives top-level variables, within the field time limit. Dates become ISO 8601 text, null and
   * undefined are dropped, and anything else that JSON cannot hold is refused.
   */
  extract(
    request: ExtractRequest,
    layer: LayerEditor,
  ): Awaitable<Record<string, unknown> | undefined>;
}
