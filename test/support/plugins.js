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

/** The `host` that a plugin of this name is given, in a new host. */
export async function pluginHost(box, name, options) {
  let given;
  const setup = (_, host) => ((given = host), {});
  await box.host({ ...options, plugins: [{ apiVersion: 1, name, setup }] });
  return given;
}
