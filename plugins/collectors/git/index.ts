import {
  defineFields,
  definePlugin,
  type Check,
  type Collector,
  type Fields,
  type PluginHost,
  type Workspace,
} from "fleetmeta/plugin";
import { BARE_FIELDS, CHECKOUT_FIELDS, type GitField } from "./fields.js";
import { findRepository, type Repository } from "./repository.js";

/** The first version with `--config-env`, which is needed to turn a repository's filters off. */
const MIN_VERSION = { major: 2, minor: 31 };

const names = Object.entries({ ...CHECKOUT_FIELDS, ...BARE_FIELDS })
  .filter(([, field]) => !field.internal)
  .map(([name]) => name);

function createCollector(host: PluginHost): Collector {
  /** What `collect` last found. A watched field is read again when that may have changed. */
  const repositories = new WeakMap<Workspace, Repository>();
  const define = (definitions: Record<string, GitField>) => {
    const fields: Fields = {};
    for (const [name, field] of Object.entries(definitions)) {
      const read = (workspace: Workspace) => field.read(repositories.get(workspace) as Repository);
      fields[name] = { ...field, watch: true, read };
    }
    return defineFields(fields);
  };
  const [bareFields, checkoutFields] = [define(BARE_FIELDS), define(CHECKOUT_FIELDS)];
  return {
    names,
    probe: "git_dirty",
    watch: true,
    async collect(workspace) {
      const repo = await findRepository({ workspace, host });
      if (!repo) return undefined;
      repositories.set(workspace, repo);
      return repo.bare ? bareFields : checkoutFields;
    },
  };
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
    collectors: [createCollector(host)],
    check: async () => [await checkVersion(host)],
  }),
});
