// The status provider of an imaginary agent program, which keeps each session in a JSON file.
const hook = (status) => [
  { hooks: [{ type: "command", command: `fleetmeta report ${status} --hook --program acme` }] },
];

const provider = {
  variables: ["ACME_HOME"],
  folder: (env) => env.ACME_HOME ?? `${env.HOME}/.acme`,
  async sessions(machine) {
    const files = await machine.list(`${machine.folder}/sessions`, { names: ["*.jsonl"] });
    const sessions = files.map(async ({ path }) => {
      const [last] = (await machine.tail(path, 4096)).slice(-1);
      const session = last ? JSON.parse(last) : undefined;
      if (session?.format === undefined) return session ?? [];
      machine.notUnderstood(path, `format ${session.format}`, session.about);
      return [];
    });
    return (await Promise.all(sessions)).flat();
  },
  hooks: {
    file: (env) => `${provider.folder(env)}/settings.json`,
    content: { hooks: { Prompt: hook("busy"), Stop: hook("idle") } },
    default: true,
    read: ({ session, pid, prompt, message, generic, phase, ended }) => ({
      ...{ session, pid, generic, phase },
      ...(ended && { status: "ended" }),
      message: prompt ?? message,
      prompt: prompt !== undefined,
    }),
  },
};

export default {
  apiVersion: 1,
  name: "acme",
  requires: ">=0.1",
  setup: () => ({ statusProviders: { acme: provider } }),
};
