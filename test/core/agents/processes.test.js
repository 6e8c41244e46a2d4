import { livenessOf, tableFromProc, tableFromPs } from "../../../dist/core/agents/processes.js";
import { test } from "../../support/test.js";

// The machine booted at time 0, and a tick is 10 ms.
const stat = (pid, ticks) => `${pid} (a b) S 1 ${"0 ".repeat(17)}${ticks} 0`;
const HERE = { pidNamespace: "pid:[1]", machineId: "a" };
const linux = (more) =>
  tableFromProc({
    ...HERE,
    bootedAt: 0,
    firstProgram: "/sbin/init",
    stats: [stat(1, 1), stat(7, 500)],
    ...more,
  });
const container = linux({ stats: [stat(1, 10_000)] });
const sandbox = (firstProgram) => linux({ firstProgram });

// prettier-ignore
const TABLE = [
  ["it runs", { pid: 7, startTicks: "500" }, linux(), "alive"],
  ["it is gone", { pid: 8, seenAt: 9000 }, linux(), "dead"],
  ["another process has its id", { pid: 7, startTicks: "400", ...HERE }, linux(), "dead"],
  ["it ran in another namespace", { pid: 8, ...HERE, pidNamespace: "pid:[2]" }, linux(), "unknowable"],
  ["it ran on another machine", { pid: 8, ...HERE, machineId: "b" }, linux(), "unknowable"],
  ["it ran in a container on a Mac", { pid: 8, ...HERE }, tableFromPs(["1 Ss 10:00"], 0), "unknowable"],
  ["Codex's sandbox hides it", { pid: 8 }, sandbox("codex-linux-sandbox"), "unknowable"],
  ["bubblewrap hides it", { pid: 8 }, sandbox("/usr/bin/bwrap"), "unknowable"],
  ["it ran inside the same sandbox", { pid: 8, ...HERE }, sandbox("bwrap"), "dead"],
  ["it ran before this container began", { pid: 8, seenAt: 50_000 }, container, "unknowable"],
  ["it ran since", { pid: 8, seenAt: 150_000 }, container, "dead"],
  ["it ran before the machine booted", { pid: 8, seenAt: -1 }, container, "dead"],
  ["ps shows it", { pid: 8 }, tableFromPs(["  1 Ss 1-00:00:00", "  8 S 00:05"], 0), "alive"],
  ["ps shows a zombie", { pid: 8 }, tableFromPs(["  1 Ss 1-00:00:00", "  8 Z 00:05"], 0), "dead"],
  ["ps fails", { pid: 8 }, tableFromPs([""], 0), "unknowable"],
  ["ps shows only a sandbox's own", { pid: 8 }, tableFromPs(["900 R 00:00"], 0), "unknowable"],
];

for (const [title, process, table, expected] of TABLE) {
  test(`${title}: ${expected}`, (t) => t.is(livenessOf(process, table), expected));
}
