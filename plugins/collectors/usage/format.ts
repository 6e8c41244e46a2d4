// The `usage` query's answer as a table with bars.
import stringWidth from "fast-string-width";
import type { UsageAnswer } from "./answer.js";

const BAR_WIDTH = 16;
const EIGHTHS = " ▏▎▍▌▋▊▉";

export function format(answer: UsageAnswer): string[] {
  const { by, since, rows, total, elsewhere_tokens: elsewhere, quotas, notes } = answer;
  const now = Date.now();
  const quotaLines = aligned(
    quotas.map(({ program, name, machine, percent, resets_at, read_at }) => [
      `${program} ${name}${machine ? ` on ${machine}` : ""}`,
      `${Math.round(percent)}%`,
      `[${bar(percent / 100).padEnd(BAR_WIDTH)}]`,
      `resets in ${span(Date.parse(resets_at) - now)}, as of ${span(now - Date.parse(read_at))} ago`,
    ]),
    1,
  );

  const sizeOf = (row: typeof total) => (total.cost_usd ? (row.cost_usd ?? 0) : row.tokens);
  const largest = Math.max(...rows.map(sizeOf));
  const figures = (row: typeof total) => [
    compact(row.tokens),
    compact(row.output_tokens),
    row.cost_usd === null ? "?" : money(row.cost_usd),
  ];
  const hasPulls = rows.some((row) => row.pull_request);
  const table = aligned(
    [
      [by.toUpperCase(), "TOKENS", "OUTPUT", "COST", "", hasPulls ? "PULL REQUEST" : ""],
      ...rows.map(({ key, pull_request: pull, ...row }) => [
        key,
        ...figures(row),
        bar(sizeOf(row) / largest),
        pull ? `#${pull.number} ${pull.state ?? ""}` : "",
      ]),
      ["Total", ...figures(total)],
    ],
    3,
  );

  const usage = since
    ? [...table, "", `Since ${localDay(Date.parse(since))}. Costs are estimates at list prices.`]
    : ["No requests to a model were found in these workspaces."];
  if (elsewhere > 0) usage.push(`Other folders have ${compact(elsewhere)} more tokens.`);
  const remarks = [...(total.error ? [total.error] : []), ...notes].map((note) => `Note: ${note}`);
  return [...quotaLines, ...(quotas.length > 0 ? [""] : []), ...usage, ...remarks];
}

/** Such as `2026-01-05`, in the local time zone. */
export function localDay(time: number): string {
  const date = new Date(time);
  const parts = [date.getFullYear(), date.getMonth() + 1, date.getDate()];
  return parts.map((part) => String(part).padStart(2, "0")).join("-");
}

/** Such as `950`, `12.3k` or `1.2M`. */
export function compact(tokens: number): string {
  if (tokens < 1000) return String(tokens);
  if (tokens < 999_950) return `${(tokens / 1e3).toFixed(1)}k`;
  return tokens < 999_950_000 ? `${(tokens / 1e6).toFixed(1)}M` : `${(tokens / 1e9).toFixed(1)}B`;
}

const money = (dollars: number) =>
  dollars > 0 && dollars < 0.005 ? "<$0.01" : `$${dollars.toFixed(2)}`;

function span(milliseconds: number): string {
  const minutes = Math.max(0, Math.round(milliseconds / 60_000));
  const hours = Math.floor(minutes / 60);
  if (hours >= 24) return `${Math.floor(hours / 24)}d ${hours % 24}h`;
  return hours > 0 ? `${hours}h ${minutes % 60}m` : `${minutes}m`;
}

function bar(fraction: number): string {
  const eighths = Math.ceil(Math.min(fraction, 1) * BAR_WIDTH * 8);
  return `${"█".repeat(eighths >> 3)}${EIGHTHS.charAt(eighths % 8)}`.trimEnd();
}

/** Pads cells into columns. So many after the first hold numbers, and are aligned to the right. */
function aligned(lines: string[][], numbers: number): string[] {
  const widths = (lines[0] ?? []).map((_, column) =>
    Math.max(...lines.map((cells) => stringWidth(cells[column] ?? ""))),
  );
  const pad = (cell: string, column: number) => {
    const space = " ".repeat((widths[column] ?? 0) - stringWidth(cell));
    return column >= 1 && column <= numbers ? space + cell : cell + space;
  };
  return lines.map((cells) => cells.map(pad).join("  ").trimEnd());
}
