import {
  definePlugin,
  type Check,
  type Fields,
  type PluginHost,
  type Workspace,
} from "fleetmeta/plugin";
import { BARE_FIELDS, CHECKOUT_FIELDS } from "./fields.js";
import { findRepository } from "./repository.js";

/** The first version with `--config-env`, which is needed to turn a repository's filters off. */
const MIN_VERSION = { major: 2, minor: 31 };

const checkoutFields = Object.entries(CHECKOUT_FIELDS);
const bareFields = Object.entries(BARE_FIELDS);
const names = Object.entries({ ...CHECKOUT_FIELDS, ...BARE_FIELDS })
  .filter(([, field]) => !field.internal)
  .map(([name]) => name);

async function collect(workspace: Workspace, host: PluginHost): Promise<Fields | undefined> {
  const repo = await findRepository({ workspace, host });
  if (!repo) return undefined;
  const fields: Fields = {};
  for (const [name, field] of repo.bare ? bareFields : checkoutFields) {
    fields[name] = { ...field, watch: true, read: () => field.read(repo) };
  }
  return fields;
}

async function checkVersion(host: PluginHost): Promise<Check> {
  const found = (await host.exec("git", ["--version"])).stdout.trim();
  const [major = 0, minor = 0] = found.match(/\d+/g)?.map(Number) ?? [];
  if (major > MIN_VERSION.major || (major === MIN_VERSION.major && minor >= MIN_VERSION.minor)) {
    return { name: "git", result: "ok", message: found };
  }
  const message = `${found || "not found"}; install git ${MIN_VERSION.major}.${MIN_VERSION.minor} or later`;
  return { name: "git", result: "failure", message };
}

export default definePlugin({
  apiVersion: 1,
  name: "git",
  description: "Branch, commit, changes and distance to the base",
  reads: {
    variables: ["GIT_CONFIG*", "GIT_ATTR*", "GIT_EXEC*", "GIT_DISCOVERY*"],
    programs: ["git"],
  },
  setup: (_, host) => ({
    collectors: [
      { names, probe: "git_dirty", watch: true, collect: (workspace) => collect(workspace, host) },
    ],
    check: async () => [await checkVersion(host)],
  }),
});
