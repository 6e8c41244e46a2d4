import { answering, withCoder } from "../../../support/coder/host.js";
import { PLANTED_SECRET, startCoder, TOKEN } from "../../../support/coder/index.js";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

/** The one row that stands for an entry that has never been listed. */
async function causeOf(t, { intercept, ...options }) {
  const { coder, host } = await withCoder(t, options);
  if (intercept) coder.intercept = intercept;
  const { agents } = await host.listAgents();
  t.like(agents, [{ name: new URL(coder.url).host, status: "unknown" }]);
  return agents[0].errors.coder;
}

test("a missing, malformed or expired token is named by its variable", async (t) => {
  const entry = { token_env: "WORK_KEY" };
  t.regex(await causeOf(t, { entry }), /^WORK_KEY is not set; .*coder tokens create/);
  t.regex(
    await causeOf(t, { entry, env: { WORK_KEY: "a\nb" } }),
    /^WORK_KEY does not hold a token/,
  );
  t.regex(
    await causeOf(t, { entry, env: { WORK_KEY: "old" } }),
    /WORK_KEY, which may have expired/,
  );
});

test("a token with a line ending and an address with a final slash work", async (t) => {
  const coder = await startCoder(t);
  const config = { workspaces: [{ coder: `${coder.url}/` }] };
  const host = await sandbox(t).host({ config, env: { CODER_SESSION_TOKEN: `${TOKEN}\r\n` } });

  t.deepEqual((await host.listAgents()).agents, []);
});

test("a rate limit says how long to wait", async (t) => {
  const limited = (headers) => causeOf(t, { intercept: answering(/./, 429, {}, headers) });
  const reset = String(Math.floor(Date.now() / 1000) + 1000);

  t.regex(await limited({ "Retry-After": "7" }), /rate limit .* try again in 7 s/);
  t.regex(await limited({ "X-Ratelimit-Reset": reset }), /try again in (9\d\d|1000) s/);
  t.regex(await limited({}), /try again in 60 s/);
});

test("a bad query comes back with Coder's reason", async (t) => {
  t.regex(await causeOf(t, { entry: { query: "colour:red" } }), /400: .*"colour" is not a valid/);
});

test("a redirect is not followed", async (t) => {
  const other = await startCoder(t);
  const intercept = (ctx) => ctx.redirect(other.url + ctx.url);

  t.true((await causeOf(t, { intercept })).includes(`redirects (to ${other.url})`));
  t.deepEqual(other.requests, []);
});

test("an answer that is not Coder's is never quoted", async (t) => {
  const cause = (status, body) => causeOf(t, { intercept: answering(/./, status, body) });

  t.is(await cause(502, `<html>${PLANTED_SECRET}</html>`), "Coder answered 502");
  t.regex(await cause(200, `{"key": ${PLANTED_SECRET}`), /^\S+ did not answer as Coder does$/);
  t.regex(await cause(200, { workspaces: [PLANTED_SECRET] }), /Coder does \(at workspaces\.0\)$/);
});

test("a deployment that hangs or drops the connection is a row with the cause", async (t) => {
  const hang = () => new Promise(() => {});
  t.regex(await causeOf(t, { intercept: hang, timeouts: { collection: 0.2 } }), /timed out/);
  t.regex(await causeOf(t, { intercept: (ctx) => ctx.socket.destroy() }), /^cannot reach http/);
});

test("workspaces that were listed before stay in the list while Coder is down", async (t) => {
  const { coder, model, row } = await withCoder(t);
  model.report(model.addWorkspace({ name: "a", role: "Coder" }), "working");
  const { id } = await row("a");
  coder.intercept = answering(/./, 503);

  t.like(await row("a"), { id, status: "unknown", errors: { coder: "Coder answered 503: No." } });
});

test("a history that cannot be read is an error, not an empty one", async (t) => {
  const { coder, model, host } = await withCoder(t);
  model.report(model.addWorkspace({ name: "a" }), "working");
  await host.listAgents();
  coder.intercept = answering(/./, 401);

  await t.throwsAsync(host.showTaskHistory("a"), { message: /may have expired/ });
});

test("a wrong entry is refused with its line, and without repeating a secret", async (t) => {
  const box = sandbox(t);
  const { url } = await startCoder(t);
  for (const [lines, message] of [
    [`coder: ${url.replace("http://", "")}`, /config\.yaml:2.*must be an address such as https:/],
    [`coder: ${url.replace("//", `//me:${TOKEN}@`)}`, /without credentials/],
    [`coder: ${url}\n    token_env: ${TOKEN}`, /config\.yaml:3.*name of a variable/],
    [`coder: ${url}\n    path: app`, /must start with \/ or ~\//],
    [`coder: ${url}\n    transport: http`, /ssh.*mcp/],
  ]) {
    box.write(".", { "config.yaml": `workspaces:\n  - ${lines}\n` });
    const error = await t.throwsAsync(box.host({ configFile: "config.yaml" }), { message });
    t.false(error.message.includes(TOKEN));
  }
});
