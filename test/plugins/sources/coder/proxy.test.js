import { withCoder } from "../../../support/coder/host.js";
import { startProxy } from "../../../support/proxy.js";
import { test } from "../../../support/test.js";

/** Reads a file, so that the workspace is entered. */
const note = {
  apiVersion: 1,
  name: "note",
  setup: () => ({
    collect: (workspace) => ({
      note: { type: "string", includeInList: true, read: () => workspace.readFile("note") },
    }),
  }),
};

test("the REST API and the MCP endpoint are reached through a proxy, unless NO_PROXY lists Coder", async (t) => {
  const proxy = await startProxy(t);
  const list = async (env) => {
    const timeouts = { field: 60, collection: 60 };
    const options = { entry: { transport: "mcp" }, plugins: [note], timeouts, env };
    const { box, coder, model, row } = await withCoder(t, options);
    model.addChat(model.addWorkspace({ name: "a", home: box.write("far", { note: "one" }) }), "Go");
    const connections = new Set();
    coder.intercept = (ctx, next) => {
      connections.add(ctx.socket);
      return next();
    };
    t.like(await row("a"), { status: "busy", metadata: { note: "one" }, errors: undefined });
    return { connections: connections.size, proxied: proxy.seen.splice(0).length };
  };

  const { connections, proxied } = await list({ HTTP_PROXY: proxy.address });
  t.true(proxied >= connections);
  t.like(await list({ HTTP_PROXY: proxy.address, NO_PROXY: "127.0.0.1" }), { proxied: 0 });
});
