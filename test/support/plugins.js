/** A plugin with one collector, and the `host` passed along. */
export const collector = (name, collect, more = {}) => ({
  apiVersion: 1,
  name,
  setup: (_, host) => ({
    collectors: [{ ...more, collect: (workspace) => collect(workspace, host) }],
  }),
});

/** A field of any JSON value. */
export const field = (read, more = {}) => ({ type: "json", read, ...more });

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Whether a process exists and is more than a zombie. */
export function isRunning(pid) {
  const state = spawnSync("ps", ["-o", "stat=", "-p", String(pid)], {
    encoding: "utf8",
  }).stdout.trim();
  return state !== "" && !state.startsWith("Z");
}

/** The `host` that a plugin of this name is given, in a new host. */
export async function pluginHost(box, name, options) {
  let given;
  const setup = (_, host) => ((given = host), {});
  await box.host({ ...options, plugins: [{ apiVersion: 1, name, setup }] });
  return given;
}
