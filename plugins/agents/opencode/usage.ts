import type { StatusMachine, TranscriptFile, UsageEvent } from "fleetmeta/plugin";
import * as z from "zod";
import { optionalPath, optionalString } from "../shared/schemas.js";
import { openDatabase } from "../shared/sqlite.js";
import { count, recordWith } from "../shared/usage.js";

/** For each version's table of messages, a query that takes their counts and none of their text. */
const QUERIES = {
  message: `
    SELECT json_object(
      'at', data -> '$.time.created', 'tokens', data -> '$.tokens', 'parent', parent_id,
      'model', data -> '$.modelID', 'provider', data -> '$.providerID',
      'folder', data -> '$.path.cwd', 'summary', data ->> '$.summary' IS 1, 'message', message.id
    ) AS line FROM message JOIN session ON session.id = session_id
    WHERE json_valid(data) AND data -> '$.tokens' IS NOT NULL`,
  session_message: `
    SELECT json_object(
      'at', data -> '$.time.created', 'tokens', data -> '$.tokens', 'parent', parent_id,
      'model', data -> '$.model.id', 'provider', data -> '$.model.providerID',
      'folder', directory, 'summary', type = 'compaction', 'message', session_message.id
    ) AS line FROM session_message JOIN session_v2 ON session_v2.id = session_id
    WHERE json_valid(data) AND data -> '$.tokens' IS NOT NULL`,
};

/** A row of those queries, or a line of our plugin's journal. */
const row = z.object({
  type: z.literal("usage").optional(),
  message: z.string(),
  at: z.number(),
  created: z.number().optional(),
  parent: optionalString,
  model: optionalString,
  provider: optionalString,
  folder: optionalPath,
  summary: z.coerce.boolean().optional(),
  tokens: z.object({
    input: count,
    output: count,
    reasoning: count,
    cache: z.object({ read: count, write: count }),
  }),
});

export async function listDatabases(
  machine: StatusMachine,
  folder: string,
): Promise<TranscriptFile[]> {
  const files = await machine.list(folder, { names: ["opencode*.db", "opencode*.db-wal"] });
  return files
    .filter(({ name }) => name.endsWith(".db"))
    .map((file) => {
      // New rows go to the write-ahead log first.
      const log = files.find(({ path }) => path === `${file.path}-wal`);
      return {
        ...file,
        size: file.size + (log?.size ?? 0),
        modifiedAt: Math.max(file.modifiedAt, log?.modifiedAt ?? 0),
        lines: () => readRows(file.path, machine.local),
      };
    });
}

function readRows(path: string, isLocal: boolean): string[] {
  const database = isLocal && openDatabase(path);
  if (!database) {
    const need = isLocal ? "Node 22.13 or later" : "fleetmeta to run on that machine";
    throw new Error(`opencode keeps its usage in a database, and reading that needs ${need}`);
  }
  try {
    const select = (query: string) =>
      database
        .prepare(query)
        .all()
        .map(({ line }) => line as string);
    const tables = select("SELECT name AS line FROM sqlite_master");
    // Version 1 has an unused table with the name of version 2's.
    const queries = [
      ...(tables.includes("message") ? [QUERIES.message] : []),
      ...(tables.includes("session_v2") ? [QUERIES.session_message] : []),
    ];
    if (queries.length === 0) throw new Error("opencode's database is not in a known format");
    return queries.flatMap(select);
  } finally {
    database.close();
  }
}

export function usageOf(line: Buffer): UsageEvent[] {
  const json = recordWith(line, '"tokens":');
  if (json === undefined) return [];
  const record = row.parse(json);
  const { created: at = record.at, parent, model, provider, folder, summary, tokens } = record;
  const { input, cache } = tokens;
  const output = tokens.output + tokens.reasoning;
  const total = input + output + cache.read + cache.write;
  if (total === 0) return [];

  // A fork copies messages under new ids.
  const id = [at, model, input, output, cache.read, cache.write].join(" ");
  const counts = { input, output, cacheRead: cache.read, cacheWrite: cache.write };
  // The journal counts only for a message that was not read from the database.
  const source = { group: record.message, secondary: record.type === "usage" };
  const request = {
    type: "request" as const,
    at,
    id,
    ...source,
    ...counts,
    model,
    provider,
    folder,
  };
  if (parent) return [request];
  return [
    request,
    summary ? { type: "compaction", at } : { type: "context", at, model, tokens: total, folder },
  ];
}
