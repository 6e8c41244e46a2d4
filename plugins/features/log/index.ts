import { definePlugin, type Query } from "fleetmeta/plugin";
import * as z from "zod";

/** Lazy, because only a server's OpenAPI document needs the schema itself. */
const logAnswer = z.lazy(() =>
  z.object({
    since: z.string().describe("ISO 8601"),
    entries: z
      .array(
        z.object({
          at: z.string().describe("ISO 8601"),
          agent: z.string(),
          id: z.string().describe("The agent's id"),
          type: z.enum(["report", "commit"]).describe("What a transcript shows counts as a report"),
          removed: z.boolean().optional().describe("Whether its worktree is gone"),
          status: z
            .string()
            .optional()
            .describe(
              "For a report: busy for a prompt, waiting for a question, failed, or idle for a turn's end",
            ),
          commit: z.string().optional().describe("For a commit: its id, in full"),
          message: z.string().describe("What the agent said, or the commit's subject"),
        }),
      )
      .describe("Oldest first"),
    errors: z
      .record(z.string(), z.string())
      .optional()
      .describe("By agent: why some of its entries may be missing"),
  }),
);

export type LogAnswer = z.infer<typeof logAnswer>;
export type Entry = LogAnswer["entries"][number];

const LOG_QUERY: Query<LogAnswer> = {
  description:
    "Prompts, questions, failures, turns' ends, reports and commits across the fleet, oldest first.",
  tool: false,
  workspace: "Only these workspaces",
  manyWorkspaces: true,
  removedWorkspaces: true,
  parameters: {
    since: {
      type: "string",
      description: "How far back, such as 12h or 3d, or a time; 24h by default",
    },
  },
  result: logAnswer,
  run: async (request) => (await import("./read-log.js")).readLog(request),
  format,
};

const MOST_NAMED = 3;

const twoDigits = (number: number) => String(number).padStart(2, "0");

/** Such as `2026-01-05 10:30`, in the local time zone. */
function localTime(iso: string): string {
  const time = new Date(iso);
  const day = [time.getFullYear(), time.getMonth() + 1, time.getDate()].map(twoDigits).join("-");
  return `${day} ${twoDigits(time.getHours())}:${twoDigits(time.getMinutes())}`;
}

const eventOf = ({ status = "", commit }: Entry) =>
  commit === undefined ? status : `commit ${commit.slice(0, 7)}`;

const nameOf = ({ agent, removed }: Entry) => (removed ? `${agent} (removed)` : agent);

const widest = (texts: string[]) => texts.reduce((width, text) => Math.max(width, text.length), 0);

/** A line for each entry, and then one for each cause that something could not be read. */
export function format({ since, entries, errors = {} }: LogAnswer): string[] {
  const nameWidth = widest(entries.map(nameOf));
  const eventWidth = widest(entries.map(eventOf));
  const lines = entries.map((entry) => {
    const [name, event] = [nameOf(entry).padEnd(nameWidth), eventOf(entry).padEnd(eventWidth)];
    return [localTime(entry.at), name, event, entry.message].join("  ").trimEnd();
  });
  const problems = [...new Set(Object.values(errors))].map((cause) => {
    const names = Object.keys(errors).filter((name) => errors[name] === cause);
    const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
    return `Not read: ${names.slice(0, MOST_NAMED).join(", ")}${more}: ${cause}`;
  });
  if (lines.length === 0) {
    const among = problems.length > 0 ? " among what could be read" : "";
    lines.push(`No entries since ${localTime(since)}${among}.`);
  }
  return [...lines, ...problems];
}

export default definePlugin({
  apiVersion: 1,
  name: "log",
  description: "What agents were asked, have said and have committed, by time",
  setup: () => ({ queries: { log: LOG_QUERY } }),
});
