/** A number of seconds, or a string such as `500ms`, `2m` or `1h`. */
export type Duration = number | string;

/** What a {@link Duration} given as a string must match, for use in a schema. */
export const DURATION_PATTERN = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)?$/;

const UNITS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Converts a {@link Duration}, and throws if it is not one. */
export function toMilliseconds(duration: Duration): number {
  if (typeof duration === "number" && duration >= 0) return duration * 1000;
  const [, amount, unit = "s"] = DURATION_PATTERN.exec(String(duration)) ?? [];
  if (amount === undefined) {
    throw new Error(`"${duration}" is not a duration: use seconds, or text such as 500ms or 2m`);
  }
  return Number(amount) * UNITS[unit as keyof typeof UNITS];
}

/** A bare number is refused: `--since 12` is more likely to mean hours than seconds. */
const AGO = /^\d+(\.\d+)? ?(ms|s|m|h|d)$/;
const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?))?$/i;

/**
 * Reads a query's parameter such as `3d` or `2026-01-05T18:00` as milliseconds since the epoch. A time
 * without a zone is local. Any other text throws an error that blames the caller.
 */
export function parseSince(given: string): number {
  const text = given.trim();
  if (AGO.test(text)) return Math.max(Date.now() - toMilliseconds(text), 0);
  const [, day = "", time = "00:00"] = TIME.exec(text) ?? [];
  const since = Date.parse(`${day}T${time}`);
  // `Date` takes the 30th of February for a day in March.
  if (day !== "" && !Number.isNaN(since) && new Date(day).toISOString().startsWith(day))
    return since;
  const message = `Cannot read '${text}' as a time; give one such as 12h, 3d or 2026-01-05T18:00`;
  throw Object.assign(new Error(message), { name: "UsageError" });
}
