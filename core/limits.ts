const MEBIBYTE = 1024 * 1024;

/** The stated limits on input. */
export const LIMITS = {
  fileBytes: MEBIBYTE,
  outputBytes: MEBIBYTE,
  nesting: 64,
  aliases: 100,
  fields: 1000,
} as const;

/** A size as messages give it. */
export function formatBytes(bytes: number): string {
  return bytes % MEBIBYTE === 0 ? `${bytes / MEBIBYTE} MiB` : `${bytes} bytes`;
}

/** A time limit as messages give it. */
export function formatDuration(milliseconds: number): string {
  return milliseconds < 1000 ? `${milliseconds} ms` : `${milliseconds / 1000} s`;
}
