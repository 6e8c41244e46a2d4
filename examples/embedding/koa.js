// An application with fleetmeta under /fleet: PORT=3000 node koa.js [PATH...]
import { createHost, koaMiddleware } from "fleetmeta";
import Koa from "koa";

const host = await createHost({ paths: process.argv.slice(2) });

const app = new Koa();
app.use(koaMiddleware(host, { prefix: "/fleet", dashboard: true }));
app.use(async (ctx) => {
  const { total_count } = await host.listAgents();
  ctx.body = `Agents: ${total_count}. The dashboard is at /fleet/\n`;
});

const server = app.listen(Number(process.env.PORT ?? 3000), "127.0.0.1", () => {
  console.log(`http://127.0.0.1:${server.address().port}`);
});

for (const signal of ["SIGINT", "SIGTERM"]) {
  process.once(signal, async () => {
    await host.dispose();
    server.close().closeAllConnections();
  });
}
