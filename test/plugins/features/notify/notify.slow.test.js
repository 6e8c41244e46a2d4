// The notify plugin under a real `fleetmeta serve`.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { configure } from "../../../support/configure.js";
import { startProxy } from "../../../support/proxy.js";
import { eventually, sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";
import { report, SECRET_PATH, stop, webhook } from "./support.js";

const STATE = "home/.local/state/fleetmeta/plugins/notify";
const WAITING = "attention=needs_input|failed";

/** Plain folders with these names, under the rules. */
function fleet(t, names, notify, files) {
  const box = sandbox(t);
  for (const name of names) box.write(`work/${name}`, {});
  const setRules = (rules) =>
    configure(box, { workspaces: [box.path("work/*")], notify: rules }, files);
  setRules(notify);
  return { ...box, setRules };
}

const logged = (server, text, times = 1) =>
  eventually(() => server.output.stderr.split(text).length > times);

test("each question is sent once, through a reload, a restart and a second server", async (t) => {
  const hook = await webhook(t);
  const rule = { when: WAITING, url: hook.url, format: "text" };
  const box = fleet(t, ["a", "b", "c"], [rule]);
  const [first, second] = await Promise.all([box.serve(), box.serve()]);
  await report(first, "a", "waiting", "Which port?");
  await hook.request(1);
  await stop(second);
  await report(first, "a", "waiting", "Which host?");
  await hook.request(2);

  box.setRules([rule, { when: "status=busy", run: ["true"] }]);
  await logged(first, "the configuration was reloaded");
  await report(first, "b", "failed", "No disk");
  await hook.request(3);
  t.like(await stop(first), { exitCode: 0 });

  await box.cli(["report", "waiting", "Asked at night"], { cwd: "work/c" });
  const third = await box.serve();
  await hook.request(4);
  await report(third, "a", "waiting", "Which host?");
  await hook.request(5);
  t.deepEqual(hook.bodies(), [
    "a: Which port?",
    "a: Which host?",
    "b: The agent failed (No disk); look into it, and resume it",
    "c: Asked at night",
    "a: Which host?",
  ]);

  await stop(third);
  const [file, ...others] = readdirSync(box.path(STATE)).map((name) => box.path(STATE, name));
  t.deepEqual(others, []);
  t.deepEqual(
    [statSync(box.path(STATE)).mode & 0o777, statSync(file).mode & 0o777],
    [0o700, 0o600],
  );
  t.is(JSON.parse(readFileSync(file, "utf8")).version, 1);
  t.notRegex(readFileSync(file, "utf8"), /T0K3N|127\.0|Which/);
});

test("a slow delivery outlasts a reload, and is not repeated", async (t) => {
  let answer;
  const hook = await webhook(t, [new Promise((resolve) => (answer = resolve))]);
  const script = 'echo "$FLEETMETA_NAME" >>told; until [ -e go ]; do sleep 0.05; done';
  const rules = [
    { when: WAITING, url: hook.url, format: "text" },
    { when: WAITING, run: ["sh", "-c", script] },
  ];
  const box = fleet(t, ["a", "b"], rules);
  box.write("home/.config/fleetmeta", { told: "" });
  const told = () => readFileSync(box.path("home/.config/fleetmeta/told"), "utf8");
  const server = await box.serve();
  await report(server, "a", "waiting", "Which port?");
  await Promise.all([hook.request(1), eventually(told)]);

  box.setRules([...rules, { when: "name=b", run: ["true"] }]);
  await logged(server, '"rule":"notify[2]"');
  answer(200);
  box.write("home/.config/fleetmeta", { go: "" });
  await report(server, "b", "waiting", "Which host?");
  await Promise.all([hook.request(2), eventually(() => told().includes("b"))]);
  t.deepEqual([hook.bodies(), told()], [["a: Which port?", "b: Which host?"], "a\nb\n"]);
  t.notRegex(server.output.stderr, /a notification failed/);
});

test("a failure is retried with back-off, and the address stays secret", async (t) => {
  const hook = await webhook(t, [
    500,
    [302, { Location: "/elsewhere" }],
    [429, { "Retry-After": "1" }],
  ]);
  const rule = { when: WAITING, url_env: "HOOK" };
  const box = fleet(t, ["a"], []);
  const data = { leak: { cmd: `echo "[$HOOK] $COPY"`, include_in_list: true } };
  configure(box, { workspaces: [box.path("work/*")], notify: [rule], data });
  const env = { HOOK: hook.url, COPY: hook.url, FLEETMETA_LOG_LEVEL: "debug" };
  const server = await box.serve([], { env });
  await report(server, "a", "waiting", `May I post to ${hook.url}?`);

  const { body, headers } = await hook.request(4);
  t.deepEqual(
    hook.requests.map(({ method, url }) => `${method} ${url}`),
    Array(4).fill(`POST ${SECRET_PATH}`),
  );
  t.true(hook.requests[3].at - hook.requests[2].at > 4000);
  t.is(headers["content-type"], "application/json");
  t.like(JSON.parse(body), {
    when: WAITING,
    text: "a: May I post to [secret]?",
    agents: [{ name: "a", status: "waiting", metadata: { attention: "needs_input" } }],
  });
  t.like(await (await fetch(`${server.url}/agents`)).json(), {
    agents: [{ metadata: { leak: "[] [secret]" } }],
  });
  const { stderr } = await stop(server);
  t.deepEqual(stderr.match(/status \d+","retry_in_ms":\d+/g), [
    'status 500","retry_in_ms":1000',
    'status 302","retry_in_ms":2000',
    'status 429","retry_in_ms":4000',
  ]);
  t.notRegex(stderr, /T0K3N/);
});

test("what a killed server was sending is sent by the next one", async (t) => {
  const hook = await webhook(t, ["hang", "hang"]);
  const box = fleet(t, ["a"], [{ when: WAITING, url: hook.url, timeout: "10m" }]);
  const first = await box.serve();
  await report(first, "a", "waiting", "Which port?");
  await hook.request(1);
  await stop(first, "SIGKILL");
  const second = await box.serve();
  await hook.request(2);
  t.like(await stop(second), { exitCode: 0 });
  await box.serve();
  t.like(await hook.request(3), { status: 200 });
});

test("a burst is one message for a webhook, and a run for each agent for a program", async (t) => {
  const hook = await webhook(t);
  const names = Array.from({ length: 12 }, (_, index) => `w${String(index).padStart(2, "0")}`);
  const script = 'printf "%s\\n" "$FLEETMETA_NAME|$FLEETMETA_REASON|$1|$(cat)" >> "$2"';
  const run = (file) => ["sh", "./notify.sh", "$(id) *", file];
  const rules = [
    { when: WAITING, url: hook.url, format: "text" },
    { when: WAITING, run: run("each") },
    { when: WAITING, run: run("summed"), summarize_above: 3 },
  ];
  const box = fleet(t, names, [], { "notify.sh": script });
  const host = await box.host();
  for (const name of names) await host.reportStatus(name, "waiting", `Run $(touch x) in ${name}?`);
  box.setRules(rules);
  await box.serve();

  const lines = (await hook.request(1)).body.split("\n");
  t.deepEqual(
    [lines.length, lines[0], lines[1], lines.at(-1)],
    [12, `12 agents match ${WAITING}`, "w00: Run $(touch x) in w00?", "and 2 more"],
  );
  const runs = (file, count) =>
    eventually(() => {
      const path = box.path("home/.config/fleetmeta", file);
      const found = existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : [];
      return found.length === count && found.map((line) => line.split("|"));
    });
  const [[name, reason, argument, json]] = await runs("each", 12);
  t.deepEqual([name, reason, argument], ["w00", "Run $(touch x) in w00?", "$(id) *"]);
  t.like(JSON.parse(json), { name: "w00", status: "waiting", path: box.path("work/w00") });
  t.deepEqual((await runs("summed", 1))[0].slice(0, 2), ["12 agents", names.join(", ")]);
  t.is(hook.requests.length, 1);
});

test("a message stays text, and goes through the proxy with the address's credentials", async (t) => {
  const [slack, ntfy, proxy] = await Promise.all([webhook(t), webhook(t), startProxy(t)]);
  const box = fleet(
    t,
    ["a"],
    [
      { when: WAITING, url: slack.url, format: "slack" },
      { when: WAITING, url: ntfy.url.replace("//", "//me:p%40ss@"), format: "text" },
    ],
  );
  const server = await box.serve([], { env: { HTTP_PROXY: proxy.address } });
  await report(
    server,
    "a",
    "waiting",
    "<!channel> & <https://example.com|é> @here\r\nActions: view",
  );

  t.like(JSON.parse((await slack.request(1)).body), {
    text: "a: &lt;!channel&gt; &amp; &lt;https://example.com|é&gt; @\u200Bhere Actions: view",
    mrkdwn: false,
    parse: "none",
  });
  const { headers, body } = await ntfy.request(1);
  t.is(body, "a: <!channel> & <https://example.com|é> @here Actions: view");
  t.notRegex(JSON.stringify(headers), /channel|view/);
  t.is(headers.authorization, `Basic ${btoa("me:p@ss")}`);
  t.deepEqual(
    proxy.seen.map(({ target }) => target).sort(),
    [slack, ntfy].map(({ port }) => `127.0.0.1:${port}`).sort(),
  );
});

test("a broken rule is logged, and holds up no other", async (t) => {
  const [hook, silent] = await Promise.all([webhook(t), webhook(t, ["hang"])]);
  const box = fleet(
    t,
    ["a"],
    [
      { when: "atention=failed", run: ["true"] },
      { when: WAITING, url_env: "UNSET" },
      { when: WAITING, run: ["./missing.sh"] },
      { when: WAITING, run: ["sleep", "100"], timeout: "100ms" },
      { when: WAITING, url: silent.url, timeout: "200ms" },
      { when: WAITING, url: hook.url },
    ],
  );
  const server = await box.serve();
  await report(server, "a", "waiting", "Which port?");
  t.like(await hook.request(1), { status: 200 });
  const causes = ["did you mean", "UNSET is not set", "exit 127", "after 0.1 s", "after 0.2 s"];
  await Promise.all(causes.map((cause) => logged(server, cause)));
});
