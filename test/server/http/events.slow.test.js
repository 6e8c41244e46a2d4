import { rmSync } from "node:fs";
import { REMOTE, startGitHub } from "../../support/github/index.js";
import { eventually, sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

/** Opens a stream, and gives a function that waits for its next event. */
async function listen(t, url) {
  const hangUp = new AbortController();
  t.teardown(() => hangUp.abort());
  const response = await fetch(url, { signal: hangUp.signal });
  t.is(response.headers.get("content-type"), "text/event-stream");
  let text = "";
  const collect = new WritableStream({ write: (chunk) => void (text += chunk) });
  response.body
    .pipeThrough(new TextDecoderStream())
    .pipeTo(collect)
    .catch(() => {});
  let taken = 0;
  return async () => {
    const [, name, data] = await eventually(
      () => [...text.matchAll(/^event: (.+)\ndata: (.+)\n\n/gm)][taken],
    );
    taken++;
    return { name, ...JSON.parse(data) };
  };
}

test("the stream starts with every agent, and then carries only what changed", async (t) => {
  const box = sandbox(t);
  for (const name of ["a", "b"]) box.write(`agents/${name}`, {});
  const { url } = await box.serve(["agents/*"]);
  const next = await listen(t, `${url}/events`);
  const snapshot = await next();
  t.like(snapshot, { name: "snapshot", agents: [{ name: "a" }, { name: "b" }], total_count: 2 });

  await box.cli(["report", "waiting", "Which provider?"], { cwd: "agents/b" });
  let change = await next();
  // A look may fall in the middle of the report.
  if (change.agents[0].status !== "waiting") change = await next();
  t.like(change, { name: "change", total_count: 2 });
  t.deepEqual(
    change.agents.map(({ name, status }) => [name, status]),
    [["b", "waiting"]],
  );

  rmSync(box.path("agents/a"), { recursive: true });
  t.deepEqual(await next(), {
    name: "change",
    agents: [],
    removed: [snapshot.agents[0].id],
    total_count: 1,
    elsewhere_count: 0,
  });
});

test("ten listeners cost GitHub no more than one list, and do not keep the server from stopping", async (t) => {
  const box = sandbox(t);
  const github = await startGitHub(t);
  box.repository("app");
  box.git("app", "remote", "add", "origin", REMOTE);
  box.git("app", "switch", "--create", "feat");
  const commit = box.commit("app", { a: "" });
  github.pullRequest({ branch: "feat", commit, title: "Add a", checks: [{ name: "test" }] });
  box.write(".", { "config.yaml": JSON.stringify(github.config) });
  const { url, child, ended } = await box.serve(["app", "--config", "config.yaml"], {
    env: github.env,
  });

  await fetch(`${url}/agents`);
  const requests = github.requests.length;
  const streams = [];
  for (let count = 0; count < 10; count++) {
    const next = await listen(
      t,
      `${url}/events?extra_fields=pull_request_title,not_offered&where=name!=x${count}`,
    );
    t.is((await next()).agents[0].metadata.pull_request_title, "Add a");
    streams.push(next);
  }
  await box.cli(["report", "idle"], { cwd: "app" });
  for (const next of streams) t.is((await next()).agents[0].status, "idle");
  t.is(github.requests.length, requests);
  child.kill("SIGTERM");
  t.is((await ended).exitCode, 0);
});

test("the history is paged, and bad queries are refused before any stream begins", async (t) => {
  const box = sandbox(t);
  box.repository("app");
  for (const message of ["One", "Two"]) await box.cli(["report", "busy", message], { cwd: "app" });
  const { url } = await box.serve(["app"]);
  t.like(await (await fetch(`${url}/history?workspace=app&page=2&page_size=1`)).json(), {
    tasks: [{ state: "busy", message: "One", uri: null }],
    total_pages: 2,
  });
  const refusals = {
    "events?where=nonsense": 400,
    "events?fields=nope": 400,
    history: 400,
    "history?workspace=app&page=x": 400,
    "history?workspace=nope": 404,
  };
  for (const [path, status] of Object.entries(refusals))
    t.is((await fetch(`${url}/${path}`)).status, status, path);
});
