// Without a network Codex retries for ever, and records that only in its database of log lines.
import type { StatusMachine } from "fleetmeta/plugin";
import type { TranscriptState } from "../shared/events.js";
import { openDatabase } from "../shared/sqlite.js";

/** Most requests are answered sooner, and a few retries are no trouble. */
const SILENT_FOR_MS = 10_000;
const QUERY = `
  SELECT ts * 1000 AS at FROM logs
  WHERE thread_id = ? AND ts * 1000 > ? AND target = 'codex_core::responses_retry'
  ORDER BY ts DESC LIMIT 2`;

type Turn = Pick<TranscriptState, "activeAt" | "attempts" | "openCalls"> & { id: string };

/** Fills in the `attempts` of threads in mid-turn. Where that cannot be done, they count as silence. */
export async function addRetries(machine: StatusMachine, threads: readonly Turn[]): Promise<void> {
  const silent = threads.filter(
    ({ activeAt = 0, openCalls }) => openCalls.size === 0 && activeAt < Date.now() - SILENT_FOR_MS,
  );
  if (!machine.local || silent.length === 0) return;
  const [file] = await machine.list(machine.folder, { names: ["logs_2.sqlite"] });
  let database;
  try {
    database = file && openDatabase(file.path);
    for (const thread of silent) {
      const rows = database?.prepare(QUERY).all(thread.id, thread.activeAt ?? 0) ?? [];
      thread.attempts = rows.map(({ at }) => Number(at)).reverse();
    }
  } catch {
    // It may be locked, or in a newer format.
  } finally {
    database?.close();
  }
}
