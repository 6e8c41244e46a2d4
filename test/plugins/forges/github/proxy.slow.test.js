import { NUMBER, scene } from "../../../support/github/scene.js";
import { startProxy } from "../../../support/proxy.js";
import { test } from "../../../support/test.js";

test("requests go through the proxy for their protocol, unless NO_PROXY lists the host", async (t) => {
  const [{ github, field, cli }, proxy] = await Promise.all([scene(t), startProxy(t)]);
  github.pullRequest({});
  const { host } = new URL(github.url);
  const through = async (env, options) => {
    const result = await field(NUMBER, { env, options });
    return { ...result, first: proxy.seen.splice(0)[0] };
  };

  const { stdout } = await cli(["show", "--json"], { http_proxy: proxy.address });
  t.is(JSON.parse(stdout).data[NUMBER].value, 1);
  t.is(proxy.seen.splice(0)[0].target, host);
  t.deepEqual(await through({ HTTP_PROXY: `http://me:pass@${proxy.address}` }), {
    value: 1,
    first: { target: host, authorization: `Basic ${btoa("me:pass")}` },
  });
  const direct = { value: 1, first: undefined };
  t.deepEqual(await through({ HTTP_PROXY: proxy.address, NO_PROXY: "a.test,127.0.0.1" }), direct);
  t.deepEqual(await through({ HTTPS_PROXY: proxy.address }), direct);

  // The stand-in speaks no TLS, so this shows only that the tunnel is opened.
  const hosts = { "github.com": { api_url: `https://${host}/graphql` } };
  t.is((await through({ HTTPS_PROXY: proxy.address }, { hosts })).first.target, host);
  t.is(
    (await through({ HTTP_PROXY: "socks4://me:pass@127.0.0.1" })).error,
    "cannot reach github.com: HTTP_PROXY is not the URL of an HTTP or HTTPS proxy",
  );
});
