/** The source of a plugin module whose `collect` gives these fields, which are source text too. */
export const pluginSource = (name, fields, setup = "") => `export default {
  apiVersion: 1,
  name: ${JSON.stringify(name)},
  setup(config, host) {
    ${setup};
    return { collect: (workspace) => (${fields}) };
  },
};`;

/** Writes the user's configuration, and other files beside it. Gives the folder. */
export function configure(box, settings, files = {}) {
  const text = typeof settings === "string" ? settings : JSON.stringify(settings);
  return box.write("home/.config/fleetmeta", { "config.yaml": text, ...files });
}

/** Makes one local plugin the user's only one. */
export function usePlugin(box, source, settings = {}) {
  configure(box, { plugins: { "./plugin.mjs": {} }, ...settings }, { "plugin.mjs": source });
}

/** A plugin object whose `collect` gives these fields. */
export const offering = (name, fields, more = {}) => ({
  apiVersion: 1,
  name,
  setup: () => ({ collect: () => fields, ...more }),
});
