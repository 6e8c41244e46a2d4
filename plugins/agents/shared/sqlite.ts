/** The part of `node:sqlite` that is used, which the types of Node 20 lack. */
interface Database {
  prepare(sql: string): { all(...values: (string | number)[]): Record<string, unknown>[] };
  close(): void;
}

interface Sqlite {
  DatabaseSync: new (path: string, options: { readOnly: true }) => Database;
}

/** Opens a database of this machine for reading. Undefined before Node 22.13. */
export function openDatabase(path: string): Database | undefined {
  const sqlite = loadQuietly();
  return sqlite && new sqlite.DatabaseSync(path, { readOnly: true });
}

/** Node 22 warns on stderr that the module is experimental. */
function loadQuietly(): Sqlite | undefined {
  const warn = process.emitWarning.bind(process);
  process.emitWarning = () => {};
  try {
    return process.getBuiltinModule("node:sqlite") as Sqlite | undefined;
  } finally {
    process.emitWarning = warn;
  }
}
