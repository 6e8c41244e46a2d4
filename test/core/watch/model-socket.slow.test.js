import { MODEL_FIELDS, prepareModel, runModel } from "../../support/git-model.js";
import { cloned, countGit } from "../../support/git.js";
import { test } from "../../support/test.js";

test("after each of 40 random operations, a command's answer from a server equals git's", async (t) => {
  t.timeout(600_000);
  const box = cloned(t);
  prepareModel(box);
  const calls = countGit(box);
  await box.serve(["app"]);
  const list = async ({ forceRefresh }) => {
    const args = ["list", "app", "--json", "--fields", MODEL_FIELDS.join(",")];
    return JSON.parse((await box.cli(forceRefresh ? [...args, "--refresh"] : args)).stdout);
  };
  let refreshing;
  /** A command that works alone always starts git, and a server that has just answered does not. */
  const listFromServer = async (options) => {
    if (options.forceRefresh) return (refreshing = list(options));
    const answer = await list(options);
    if (refreshing) await refreshing.then(() => list(options));
    refreshing = undefined;
    calls();
    await list(options);
    t.deepEqual(calls(), [], "the server answered");
    return answer;
  };
  t.is(await runModel(box, listFromServer, { seed: 2, count: 40 }), 40);
});
