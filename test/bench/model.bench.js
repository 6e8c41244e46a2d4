import { MODEL_FIELDS, prepareModel, runModel } from "../support/git-model.js";
import { cloned } from "../support/git.js";
import { report } from "./harness.js";
import { fetchBody } from "./worktrees.js";

/** Throws at the first answer that differs from git's. BENCH_SEED chooses other operations. */
export default async function ({ t }) {
  const box = cloned(t);
  prepareModel(box);
  const { url } = await box.serve(["app"]);
  const list = async ({ forceRefresh = false }) =>
    JSON.parse(
      await fetchBody(`${url}/agents?fields=${MODEL_FIELDS}&force_refresh=${forceRefresh}`),
    );
  const seed = Number(process.env.BENCH_SEED ?? 2);
  const right = await runModel(box, list, { seed, count: 3000 });
  report("random operations answered as git does", right, { atLeast: 3000, note: `seed ${seed}` });
}
