import { definePlugin, toMilliseconds, type Source } from "fleetmeta/plugin";
import { durationSchema, excludeSchema, trustSchema } from "fleetmeta/plugin/schemas";
import * as z from "zod";
import { SshHost } from "./ssh-host.js";

const config = z.strictObject({
  linger: durationSchema
    .default(60)
    .describe("How long a server stays connected to a host after its last request; 60s by default"),
});

const entry = z.lazy(() =>
  z
    .strictObject({
      ssh: z
        .string()
        .regex(/^[^\s-]\S*$/, "must be a destination such as user@host; options go in ssh_args")
        .describe(
          "An alias, user@host or ssh://user@host:port. Workspaces' ids follow from this, ssh_args and their folders",
        ),
      path: z
        .string()
        .min(1)
        .optional()
        .describe(
          "A folder or a glob on that host, where ~ and relative paths start at the home folder; a main checkout brings all its worktrees. Put a bare ~ in quotes, since YAML reads it as null",
        ),
      discover: z
        .boolean()
        .optional()
        .describe(
          "In place of path: lists where that host's agents run, or ran within the last day",
        ),
      ssh_args: z
        .array(z.union([z.string(), z.number()]))
        .default([])
        .describe(
          "More arguments for ssh, one word each; none by default. Relative paths start at this file's folder. fleetmeta always sets BatchMode=yes, RemoteCommand=none and EscapeChar=none. Unless these arguments say otherwise, it overrides your SSH files with RequestTTY=no, ControlMaster=no, ClearAllForwardings=yes, ForwardX11=no, ForwardAgent=no, PermitLocalCommand=no, SessionType=default, StdinNull=no, ForkAfterAuthentication=no and IgnoreUnknown=*",
        ),
      exclude: excludeSchema,
      trust: trustSchema,
    })
    .superRefine(({ path, discover = false }, context) => {
      if (discover === (path === undefined)) return;
      const message = discover
        ? "cannot go with discover; use two entries"
        : "is required, unless discover is true";
      context.addIssue({ code: "custom", path: ["path"], message });
    }),
);

export default definePlugin({
  apiVersion: 1,
  name: "ssh",
  description: "Folders, globs and git worktrees on SSH hosts",
  reads: { variables: ["SSH_AUTH_SOCK"], programs: ["ssh"] },
  config,
  setup({ linger }, host) {
    const hosts = new Map<string, SshHost>();
    const source: Source<z.infer<typeof entry>> = {
      config: entry,
      open({ ssh: destination, ssh_args, path, exclude, trust }, { dir }) {
        const args = ssh_args.map(String);
        const candidate = new SshHost({ destination, args, dir }, toMilliseconds(linger), host);
        const remote = hosts.get(candidate.id) ?? candidate;
        hosts.set(remote.id, remote);
        return {
          label: remote.label(path ?? "discover"),
          remote: true,
          async list(listing) {
            const found = await listing.exclude(await remote.list(listing, path), exclude);
            return found.map((spec) => ({ ...spec, trusted: trust }));
          },
          check: () => remote.check(path ?? "~"),
        };
      },
    };
    return {
      sources: { ssh: source },
      async dispose() {
        await Promise.all([...hosts.values()].map((remote) => remote.close()));
      },
    };
  },
});
