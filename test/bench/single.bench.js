// One workspace: start-up, a crowd on a cold server, and the rate of warm answers.
import { strictEqual } from "node:assert";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { countGit } from "../support/git.js";
import { PROGRAM } from "../support/sandbox.js";
import { against, interleave, report } from "./harness.js";
import { createWorktrees, fetchBody, run } from "./worktrees.js";

const REQUESTS = 20_000;
const CONNECTIONS = 16;
const BARE_SERVER = `
  const body = require("node:fs").readFileSync("body.json");
  require("node:http")
    .createServer((_, response) => response.setHeader("Content-Type", "application/json").end(body))
    .listen(0, "127.0.0.1", function () { console.log(this.address().port); });`;

export default async function ({ t, box }) {
  await createWorktrees(box).growTo(1);
  await startUp(box);
  await reporting(box);
  await rate(t, box);
  await crowd(box);
}

async function startUp(box) {
  const show = [PROGRAM, "show", "./app", "--fields", "git_branch"];
  const ms = await interleave(
    {
      node: () => run(box, process.execPath, ["-e", "0"]),
      show: {
        run: () => run(box, process.execPath, show),
        after: (output) => strictEqual(/git_branch\s+main/.test(output), true),
      },
    },
    41,
  );
  const note = against(ms.show, ms.node);
  report("show --fields git_branch", ms.show / ms.node, {
    unit: "of node -e 0",
    atMost: 3.5,
    note,
  });
}

async function reporting(box) {
  let count = 0;
  const args = () => [PROGRAM, "report", "busy", `Task ${++count}`, "--workspace", "./app"];
  const send = {
    run: () => run(box, process.execPath, args()),
    async after() {
      const { stdout } = await box.cli(["list", "app", "--json"]);
      strictEqual(stdout.includes(`"Task ${count}"`), true);
    },
  };
  const measure = async (name) => {
    const node = () => run(box, process.execPath, ["-e", "0"]);
    const ms = await interleave({ node, report: send }, 41);
    const note = against(ms.report, ms.node);
    report(name, ms.report / ms.node, { unit: "of node -e 0", atMost: 1.8, note });
  };
  await measure("report without a server");
  const { child, ended } = await box.serve(["app"]);
  await measure("report with a server");
  child.kill();
  await ended;
}

async function rate(t, box) {
  const { url } = await box.serve(["app"]);
  const path = "/metadata?workspace=app";
  const body = await fetchBody(url + path);
  box.write(".", { "body.json": body });
  const bare = spawn(process.execPath, ["-e", BARE_SERVER], { cwd: box.dir, env: box.env });
  t.teardown(() => bare.kill());
  const barePort = Number(await once(bare.stdout, "data"));

  const ms = await interleave(
    {
      bare: () => load(barePort, path, body),
      own: () => load(Number(new URL(url).port), path, body),
    },
    5,
  );
  const perSecond = (time) => Math.round((REQUESTS / time) * 1000);
  const note = `${perSecond(ms.own)} against ${perSecond(ms.bare)} a second, ${body.length} bytes`;
  report("warm /metadata", ms.bare / ms.own, { unit: "of node:http", atLeast: 0.3, note });
}

/** Sends requests over plain sockets, so that the client is not what is measured. */
function load(port, path, body) {
  const request = `GET ${path} HTTP/1.1\r\nHost: 127.0.0.1:${port}\r\n\r\n`;
  const client = () =>
    new Promise((resolve, reject) => {
      let left = REQUESTS / CONNECTIONS;
      let received = Buffer.alloc(0);
      const socket = connect(port, "127.0.0.1", () => socket.write(request)).on("error", reject);
      socket.setTimeout(10_000, () => socket.destroy(new Error(`Unexpected answer: ${received}`)));
      socket.on("end", () => reject(new Error(`Unexpected answer: ${received}`)));
      socket.on("data", (chunk) => {
        received = received.length > 0 ? Buffer.concat([received, chunk]) : chunk;
        if (!received.subarray(-body.length).equals(body)) return;
        received = Buffer.alloc(0);
        if (--left > 0) socket.write(request);
        else socket.end(resolve);
      });
    });
  return Promise.all(Array.from({ length: CONNECTIONS }, client));
}

async function crowd(box) {
  const calls = countGit(box);
  const cost = async (requests) => {
    const { url } = await box.serve(["app"]);
    await Promise.all(
      Array.from({ length: requests }, () => fetchBody(`${url}/metadata?workspace=app`)),
    );
    return calls().length;
  };
  const two = await cost(2);
  report("200 simultaneous cold requests", await cost(200), { unit: "git processes", atMost: two });
}
