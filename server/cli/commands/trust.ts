import { Option, type Command } from "commander";
import { describeFailure } from "../../../core/api/failures.js";
import { fewOf, groupByCause } from "../../../core/base/causes.js";
import { UsageError } from "../../../core/base/errors.js";
import type { PendingApproval, Review } from "../../app/operations.js";
import { confirm } from "../confirm.js";
import { withHost, type HostFlags } from "../host.js";
import { print, printable, printJson, printNotes } from "../output/terminal.js";
import { describeApprovals, describePending } from "../output/trust.js";

interface Flags extends Pick<HostFlags, "config"> {
  yes?: boolean;
  all?: boolean;
  list?: boolean;
  json?: boolean;
  revoke?: boolean;
}

const OUTRIGHT = "is trusted outright, by its source in the configuration";

export function trust(program: Command): void {
  program
    .command("trust")
    .description("show the commands that a workspace defines, and approve them")
    .argument("[workspace]", "a name or a folder; by default the workspace around this one")
    .option("--yes", "approve without asking")
    .addOption(
      new Option("--all", "review every workspace that awaits approval").conflicts("revoke"),
    )
    .addOption(new Option("--list", "show what is approved").conflicts(["all", "revoke", "yes"]))
    .option("--json", "with --list, print JSON")
    .option("--revoke", "withdraw every approval for the workspace's repository")
    .option("--config <file>", "a configuration file, read above the user's own")
    .action(run);
}

async function run(nameOrPath: string | undefined, flags: Flags): Promise<void> {
  if (flags.all && nameOrPath !== undefined) {
    throw new UsageError("Give either a workspace or --all, not both");
  }
  if (flags.json && !flags.list) throw new UsageError("--json needs --list");
  // An error message may name a repository's subfolder. `exact` keeps trusting that subfolder
  // from approving the files at the repository's root.
  const named = nameOrPath === undefined ? undefined : { nameOrPath, exact: true };
  const target = named ?? { path: "." };

  // Workspaces that were only found may be a stranger's, so `--all` adds them only to ask about each.
  const all = flags.all ? !flags.yes && process.stdin.isTTY : named !== undefined;

  await withHost({ ...flags, all }, {}, async ({ operations }) => {
    if (flags.list) {
      const list = await operations.approvals({ workspace: named });
      if (flags.json) printJson(list);
      else say(describeApprovals(list));
    } else if (flags.revoke) {
      const { name, count, trusted } = await operations.revoke(target);
      say([`Withdrew ${count} ${count === 1 ? "approval" : "approvals"} for ${name}.`]);
      if (trusted) say([`Its commands still run: it ${OUTRIGHT}.`]);
    } else if (flags.all) {
      printNotes(await operations.advice());
      await approveAll(await operations.reviewAll(), flags);
    } else {
      await approveOne(await operations.review(target), flags);
    }
  });
}

/** Asks one question for all of a workspace's files. */
async function approveOne(review: Review, { yes }: Flags): Promise<void> {
  const { name, trusted, granted, pending, obstacles } = review;
  if (trusted) say([`${name} ${OUTRIGHT}.`]);
  else if (granted.length + pending.length + obstacles.length === 0) {
    say([`${name} defines no commands that need trust.`]);
  } else say(granted.map((file) => `${file} is already approved.`));

  if (pending.length > 0) {
    say(pending.flatMap((each) => describePending(each, [name])));
    if (!yes && !(await ask(pending))) throw new Error("Nothing was approved");
    await Promise.all(pending.map((each) => each.approve()));
    const files = pending.map(({ file }) => file).join(" and ");
    say([`Approved ${files}, in every worktree that would run the same.`]);
  }
  if (obstacles.length > 0) throw new Error(obstacles.map(describeFailure).join("; "));
}

/** Asks once for each approval, however many workspaces it would cover. */
async function approveAll(reviews: readonly Review[], { yes }: Flags): Promise<void> {
  const groups = new Map<string, { pending: PendingApproval; names: string[] }>();
  for (const review of reviews) {
    for (const pending of review.pending) {
      const group = groups.get(pending.id) ?? { pending, names: [] };
      group.names.push(review.name);
      groups.set(pending.id, group);
    }
  }
  const problems = groupByCause(
    reviews.flatMap(({ name, obstacles }) => obstacles.map((cause) => ({ ...cause, name }))),
  ).map((group) => `${fewOf(group.map(({ name }) => name))}: ${describeFailure(group[0])}`);
  if (groups.size + problems.length === 0) say(["Nothing awaits approval."]);

  // With nobody to ask, show everything that --yes would approve before refusing.
  if (!yes && !process.stdin.isTTY && groups.size > 0) {
    say([...groups.values()].flatMap(({ pending, names }) => describePending(pending, names)));
    throw noTerminal();
  }
  for (const { pending, names } of groups.values()) {
    const subject = `${pending.file} in ${fewOf(names)}`;
    say(describePending(pending, names));
    if (yes || (await ask([pending]))) {
      await pending.approve();
      say([`Approved ${subject}.`, ""]);
    } else problems.push(`${subject} was not approved`);
  }
  if (problems.length > 0) throw new Error(problems.join("; "));
}

function ask(pending: readonly PendingApproval[]): Promise<boolean> {
  if (!process.stdin.isTTY) throw noTerminal();
  const runs = pending.some(({ commands }) => commands.length > 0);
  return confirm(runs ? "Let fleetmeta run these commands?" : "Approve this?");
}

function noTerminal(): UsageError {
  return new UsageError("There is no terminal to ask on; pass --yes to approve these commands");
}

function say(lines: readonly string[]): void {
  print(lines.map(printable));
}
