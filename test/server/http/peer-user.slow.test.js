// Every connection here is to a server of the test's own, on loopback.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { networkInterfaces } from "node:os";
import { promisify } from "node:util";
import { koaMiddleware } from "fleetmeta";
import { peerUser } from "../../../dist/server/http/peer-user.js";
import { listen, send, served } from "../../support/doors.js";
import { testAsRootWith, testOnLinuxWith, testWith } from "../../support/programs.js";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

const OTHER_UID = 54_321;
const hasIPv6 = Object.values(networkInterfaces())
  .flat()
  .some(({ address }) => address === "::1");

/** Where a server listens, and the address by which a client reaches it. */
const ADDRESSES = [
  ["127.0.0.1", "127.0.0.1"],
  ...(hasIPv6
    ? [
        ["::1", "::1"],
        ["127.0.0.1", "::ffff:127.0.0.1"],
        ["::ffff:127.0.0.1", "127.0.0.1"],
      ]
    : []),
];

async function listening(t, address) {
  const server = createServer({ allowHalfOpen: true }).listen(0, address);
  await once(server, "listening");
  t.teardown(() => server.close());
  const accepted = once(server, "connection").then(([socket]) => {
    t.teardown(() => socket.destroy());
    return socket;
  });
  return { port: server.address().port, accepted };
}

async function connection(t, [listenOn, connectTo]) {
  const { port, accepted } = await listening(t, listenOn);
  const client = connect(port, connectTo);
  t.teardown(() => client.destroy());
  return { client, accepted: await accepted };
}

const curlAsOther = (...args) =>
  promisify(execFile)("setpriv", [
    ...[`--reuid=${OTHER_UID}`, `--regid=${OTHER_UID}`, "--clear-groups"],
    ...["curl", "--silent", "--noproxy", "*", "--write-out", " %{http_code}", ...args],
  ]).then(({ stdout }) => stdout);

for (const [platform, declare] of [
  ["linux", testOnLinuxWith()],
  ["darwin", testWith("lsof")],
]) {
  declare(`as on ${platform}, a connection's user is found over IPv4 and IPv6`, async (t) => {
    for (const addresses of ADDRESSES) {
      const { accepted } = await connection(t, addresses);
      t.is(await peerUser(accepted, platform), process.getuid(), addresses.join(" from "));
    }
  });

  declare(`as on ${platform}, a connection that its client has closed is nobody's`, async (t) => {
    const { client, accepted } = await connection(t, ADDRESSES[0]);
    client.destroy();
    await once(accepted.resume(), "end");
    t.is(await peerUser(accepted, platform), undefined);
  });

  testAsRootWith(
    "setpriv",
    "curl",
    "lsof",
  )(`as on ${platform}, the user is the client's, and not the server's`, async (t) => {
    const { port, accepted } = await listening(t, "127.0.0.1");
    const asked = curlAsOther(`http://127.0.0.1:${port}`).catch(() => undefined);
    t.is(await peerUser(await accepted, platform), OTHER_UID);
    (await accepted).destroy();
    await asked;
  });
}

testAsRootWith("setpriv", "curl")(
  "without a token, another user can neither read nor report, and is told the remedy",
  async (t) => {
    const box = sandbox(t);
    box.repository("app");
    await box.cli(["report", "waiting", "Drop the table?"], { cwd: "app" });
    const { url } = await box.serve(["app"]);
    for (const path of ["/history?workspace=app", "/events", "/mcp", "/nowhere"]) {
      t.regex(await curlAsOther(url + path), /FLEETMETA_TOKEN.* 401$/, path);
    }
    t.regex(await curlAsOther(`${url}/agents/app/status`, "-d", '{"status":"idle"}'), / 401$/);
    t.regex(await curlAsOther(`${url}/health`), / 200$/);
    t.like((await send(url, "/agents/app")).body, { agent: { status: "waiting" } });
  },
);

testAsRootWith("setpriv", "curl")("another user who has the token is answered", async (t) => {
  const url = await served(t, sandbox(t), { env: { FLEETMETA_TOKEN: "a-long-token" } });
  t.regex(await curlAsOther(`${url}/agents`, "-H", "Authorization: Bearer a-long-token"), / 200$/);
});

test("the middleware refuses another machine, unless it has a token or the application authenticates", async (t) => {
  const box = sandbox(t);
  // Stands in for a connection from elsewhere, with an address that is kept for documentation.
  const elsewhere = (ctx, next) => {
    Object.defineProperty(ctx.req.socket, "remoteAddress", { value: "192.0.2.7" });
    return next();
  };
  const ask = async (hostOptions, koaOptions, headers) => {
    const url = await listen(t, elsewhere, koaMiddleware(await box.host(hostOptions), koaOptions));
    return send(url, "/agents", { headers });
  };
  const refused = await ask();
  t.is(refused.status, 401);
  t.regex(refused.body.error, /FLEETMETA_TOKEN.*authenticated: true/);
  t.is((await ask({}, { authenticated: true })).status, 200);

  const withToken = { env: { FLEETMETA_TOKEN: "a-long-token" } };
  t.is((await ask(withToken, {}, { authorization: "Bearer a-long-token" })).status, 200);
  t.is((await ask(withToken, { authenticated: true })).status, 401);
});

test("the middleware does not take what a proxy passes on for its own user's", async (t) => {
  const box = sandbox(t);
  const headers = { "x-forwarded-for": "192.0.2.7" };
  const plain = await served(t, box);
  t.is((await send(plain, "/agents", { headers })).status, 401);
  t.is((await send(plain, "/agents")).status, 200);
  const authenticating = await served(t, box, {}, { authenticated: true });
  t.is((await send(authenticating, "/agents", { headers })).status, 200);
});
