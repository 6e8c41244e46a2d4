import type { QueryParameter } from "../../api/index.js";
import { jsonSchemaOf } from "../../config/tidy.js";
import type { Registry } from "../../plugins/registry.js";

/** What a front door needs to offer a plugin's query. */
export interface QueryDescription {
  name: string;
  /** Undefined when it is no MCP tool. */
  tool?: string;
  /** The first sentence of `description`. */
  summary: string;
  description: string;
  /** The description of its `workspace` parameter, if it has one. */
  workspace?: string;
  manyWorkspaces: boolean;
  coversFleet: boolean;
  parameters: Readonly<Record<string, QueryParameter>>;
  /** The JSON Schema of its result; empty when the plugin gives none. */
  resultSchema: object;
}

export function describeQueries({ queries }: Registry): QueryDescription[] {
  return [...queries].map(([name, { query }]) => ({
    name,
    tool: query.tool === false ? undefined : (query.tool ?? name.replaceAll("-", "_")),
    summary: query.description.replace(/\.(\s.*)?$/s, ""),
    description: query.description,
    workspace: query.workspace,
    manyWorkspaces: query.manyWorkspaces ?? false,
    coversFleet: query.coversFleet ?? false,
    parameters: query.parameters ?? {},
    resultSchema: (query.result && jsonSchemaOf(query.result)) ?? {},
  }));
}
