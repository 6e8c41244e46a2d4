import type { ReportedStatus } from "fleetmeta/plugin";

/** Gives the entries for one event that make a program report, in the layout that several share. */
export const commandHooks = (program: string) => (status: ReportedStatus, matcher?: string) => [
  {
    ...(matcher && { matcher }),
    hooks: [{ type: "command", command: `fleetmeta report ${status} --hook --program ${program}` }],
  },
];
