import { koaMiddleware } from "fleetmeta";
import { listen, send } from "../support/doors.js";
import { overHttp } from "../support/mcp.js";
import { sandbox } from "../support/sandbox.js";
import { test } from "../support/test.js";

test("a history page below 1 is page 1, through every door", async (t) => {
  const box = sandbox(t);
  const host = await box.host({ paths: [box.write("app", {})] });
  await host.reportStatus("app", "busy", "One");
  await host.reportStatus("app", "busy", "Two");
  const url = await listen(t, koaMiddleware(host));
  const { call } = await overHttp(t, url);

  const first = await host.showTaskHistory("app", { pageSize: 1 });
  t.like(first, { page: 1, tasks: [{ message: "Two" }], total_pages: 2 });
  for (const page of [0, -1, -1000]) {
    t.deepEqual(await host.showTaskHistory("app", { page, pageSize: 1 }), first);
    t.deepEqual((await send(url, `/history?workspace=app&page=${page}&page_size=1`)).body, first);
    t.deepEqual(
      await call("show_agent_task_history", { agent_name: "app", page, page_size: 1 }),
      first,
    );
  }
});
