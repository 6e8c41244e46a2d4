// Guidance documents, as tools and as resources.
import { describeFailures } from "../../../core/shapes/content-failures.js";
import { contentListShape, contentShape } from "../../../core/shapes/content.js";
import type { Call } from "../connection.js";
import { operationTool, type Tool } from "../tool.js";

const getContent = operationTool("content", {
  name: "get_content",
  title: "Get guidance",
  description:
    "Gives guidance documents, written for you and for the present state of your workspace: its " +
    "branch, pull request and checks. Ask again when that state has changed. A field named " +
    "under `metadata_errors` is unknown or stale, so do not trust what the text says of it.",
  effect: "reads",
  output: contentShape,
  run: (input, { operations, client }) => operations.content({ ...input, client }),
});

const listContent = operationTool("listContent", {
  name: "list_content",
  title: "List guidance",
  description:
    "Lists the categories, collections and files of guidance that apply to a workspace now. " +
    "Any of their names is an expression for get_content.",
  effect: "reads",
  output: contentListShape,
  run: (input, { operations, client }) => operations.listContent({ ...input, client }),
});

export const contentTools: readonly Tool[] = [getContent, listContent];

const URI_PREFIX = "fleetmeta://content/";

const mimeTypeOf = (name: string) => (/\.md$/i.test(name) ? "text/markdown" : "text/plain");

async function queryOf({ client, defaultWorkspace }: Call) {
  return { client, workspace: await defaultWorkspace() };
}

async function list(call: Call) {
  const { files } = await call.operations.listContent(await queryOf(call));
  const resources = files.map(({ name, description }) => ({
    uri: URI_PREFIX + name.split("/").map(encodeURIComponent).join("/"),
    name,
    description,
    mimeType: mimeTypeOf(name),
  }));
  return { resources };
}

async function read({ href }: URL, variables: Record<string, string | string[]>, call: Call) {
  const name = decodeURIComponent(String(variables.name));
  const rendered = await call.operations.document({ name, ...(await queryOf(call)) });
  // A resource has no error field, so failures are appended to its text.
  const warnings = describeFailures(rendered).map((line) => `\n[fleetmeta warning: ${line}]`);
  const text = rendered.content + warnings.join("");
  return { contents: [{ uri: href, mimeType: mimeTypeOf(name), text }] };
}

/** The guidance documents as resources, for the client's default workspace. */
export const documents = {
  name: "content",
  uriTemplate: `${URI_PREFIX}{+name}`,
  config: { description: "A guidance document, rendered for your workspace" },
  list,
  read,
};
