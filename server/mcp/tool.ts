import * as z from "zod";
import type { Awaitable } from "../../core/api/index.js";
import { UsageError } from "../../core/base/errors.js";
import { parametersOf, type InputOf, type OperationName } from "../app/operations.js";
import {
  JSON_SYNTAX,
  spellOut,
  strictly,
  workspaceName,
  type Parameters,
} from "../app/parameters.js";
import type { Call } from "./connection.js";

const HINTS = {
  reads: { readOnlyHint: true, destructiveHint: false },
  writes: { readOnlyHint: false, destructiveHint: false },
  destroys: { readOnlyHint: false, destructiveHint: true },
};

/**
 * SDK 1 labels every schema as draft-07, which clients need not support and some refuse. This zod
 * metadata removes the label; in MCP a schema without one is JSON Schema 2020-12.
 */
const NO_DIALECT = { $schema: undefined };

interface ToolDefinition<Input extends z.ZodObject, Output extends z.ZodObject> {
  name: string;
  title: string;
  description: string;
  effect: keyof typeof HINTS;
  /** Flat scalars. Each description names its default, because some clients drop the schema's. */
  input: Input;
  output: Output;
  /** A thrown error reaches the client as an error result, without secrets. */
  run(input: z.output<Input>, call: Call): Awaitable<z.input<Output>>;
  /** The text copy of a result; its JSON by default. */
  text?(result: z.output<Output>): string;
}

/** A tool in the form that both SDKs register. */
export interface Tool {
  name: string;
  config: {
    title: string;
    description: string;
    inputSchema: z.ZodObject;
    outputSchema: z.ZodObject;
    annotations: (typeof HINTS)[keyof typeof HINTS];
  };
  /** `input` is what the SDK parsed with `inputSchema`. */
  run: (
    input: unknown,
    call: Call,
  ) => Promise<{
    structuredContent: Record<string, unknown>;
    content: { type: "text"; text: string }[];
  }>;
}

export function defineTool<Input extends z.ZodObject, Output extends z.ZodObject>(
  tool: ToolDefinition<Input, Output>,
): Tool {
  const { name, title, description, effect, output } = tool;
  const inputSchema = strictly(tool.input.shape).meta(NO_DIALECT);
  const outputSchema = openSchema(output);
  return {
    name,
    config: { title, description, inputSchema, outputSchema, annotations: HINTS[effect] },
    async run(input, call) {
      // Parsing checks the result, and drops any key that was not meant to be public.
      const result = output.parse(await tool.run(input as z.output<Input>, call));
      const text = tool.text?.(result) ?? JSON.stringify(result);
      return { structuredContent: result, content: [{ type: "text", text }] };
    },
  };
}

/** A tool whose parameters come from elsewhere. `run` gets them under their own names. */
interface DerivedTool<Input, Extra extends z.ZodRawShape, Output extends z.ZodObject> extends Omit<
  ToolDefinition<z.ZodObject, Output>,
  "input" | "run"
> {
  /** The parameters that only the tool has. */
  extra?: Extra;
  /** Without a workspace it is about the whole fleet, and not the caller's own. */
  coversFleet?: boolean;
  run(input: Input & z.output<z.ZodObject<Extra>>, call: Call): Awaitable<z.input<Output>>;
}

/** A tool that takes an operation's parameters. */
export function operationTool<
  Name extends OperationName,
  Extra extends z.ZodRawShape,
  Output extends z.ZodObject,
>(operation: Name, tool: DerivedTool<InputOf<Name>, Extra, Output>): Tool {
  return toolWith(parametersOf(operation), tool);
}

/** A tool that takes these parameters. A workspace among them is the caller's own by default. */
export function toolWith<Input, Extra extends z.ZodRawShape, Output extends z.ZodObject>(
  { workspace, ...others }: Parameters,
  tool: DerivedTool<Input, Extra, Output>,
): Tool {
  const { shape, toInput } = spellOut(others, JSON_SYNTAX);
  const byDefault = tool.coversFleet ? "all" : "your own";
  const names = workspace && workspaceInput(`${workspace.description}. By default ${byDefault}`);
  return defineTool({
    ...tool,
    input: z.object<z.ZodRawShape>({ ...names, ...shape, ...tool.extra }),
    async run({ agent_name, workspace: alias, ...parsed }, call) {
      const input = toInput(parsed);
      if (workspace) {
        // A client that is known to work elsewhere must not write to the only workspace.
        const strict = tool.effect !== "reads";
        input.workspace =
          nameIn({ agent_name, workspace: alias } as Named) ??
          (tool.coversFleet ? undefined : await call.defaultWorkspace({ strict })) ??
          (workspace.required ? missing() : undefined);
      }
      return tool.run(input as Input & z.output<z.ZodObject<Extra>>, call);
    },
  });
}

/**
 * The SDK would publish every output object with `additionalProperties: false`, and a client that
 * cached that schema would refuse keys added later. So convert with `io: "input"`, which allows
 * extra keys, and attach the result as zod metadata, which the SDK publishes unchanged.
 */
function openSchema(output: z.ZodObject): z.ZodObject {
  const schema = z.toJSONSchema(output, { io: "input", target: "draft-2020-12" });
  return z.looseObject({}).meta({ ...schema, ...NO_DIALECT });
}

/** A workspace, under either of its two parameter names. */
interface Named {
  agent_name?: string;
  workspace?: string;
}

export const workspaceInput = (description: string) => ({
  agent_name: workspaceName.optional().describe(description),
  workspace: workspaceName.optional().describe("The same as agent_name"),
});

/** The workspace that the caller named. */
export function requireNamed(named: Named): string {
  return nameIn(named) ?? missing();
}

function nameIn({ agent_name: name, workspace = name }: Named): string | undefined {
  if (name !== undefined && name !== workspace) {
    throw new UsageError("agent_name and workspace differ. They mean the same, so give only one");
  }
  return workspace;
}

function missing(): never {
  throw new UsageError("Missing parameter: workspace or agent_name. list_agents gives the names");
}
