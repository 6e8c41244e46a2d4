import { describeFailure } from "../api/failures.js";
import { TimeoutError } from "./errors.js";
import { formatDuration } from "./format.js";

/** A time limit, and the setting that it comes from. */
export interface Timeout {
  milliseconds: number;
  /** What the user can raise to allow more time, such as `timeouts.field`. */
  setting: string;
  /** True for a limit that a field chose itself, which holds even past the collection's limit. */
  extendsCollection?: boolean;
}

/** The error for work that ran past its timeout. `subject` names the work where the reader needs that. */
export function timeoutError({ milliseconds, setting }: Timeout, subject?: string): TimeoutError {
  const message = `${subject ? `${subject} ` : ""}timed out after ${formatDuration(milliseconds)}`;
  const failure = { code: "timeout", message, remedy: `raise ${setting}` };
  return Object.assign(new TimeoutError(describeFailure(failure)), { failure });
}

/** Rejects when a step that cannot be cancelled takes longer than `limit` milliseconds. */
export async function withTimeout<T>(limit: number, step: () => Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const overdue = new Promise<never>((_, reject) => {
    const error = () => new TimeoutError(`timed out after ${formatDuration(limit)}`);
    timer = setTimeout(() => reject(error()), limit);
  });
  try {
    return await Promise.race([step(), overdue]);
  } finally {
    clearTimeout(timer);
  }
}
