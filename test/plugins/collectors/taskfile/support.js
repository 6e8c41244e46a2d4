import { collectMetadata, runCollector } from "fleetmeta/testing";
import { stringify } from "yaml";

/** A Taskfile's text. */
export const taskfile = (tasks, rest = {}) => stringify({ version: "3", ...rest, tasks });

/** A task that is a field. */
export const field = (cmd, { meta = {}, ...rest } = {}) => ({ meta, cmds: [cmd], ...rest });

export const values = (files, scenario) =>
  runCollector("taskfile", { files, trust: true, ...scenario });

export const metadata = (files, scenario) =>
  collectMetadata("taskfile", { files, trust: true, ...scenario });
