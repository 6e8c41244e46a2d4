import test from "ava";
import { existsSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { eventually } from "../support/sandbox.js";
import { setUpProgram } from "./support/agent.js";
import { claude } from "./support/programs.js";

test("a server in the home folder shows an agent in a new place within two seconds", async (t) => {
  const { box, command, start } = await setUpProgram(t, claude);
  const { url } = await box.serve([], { cwd: "home" });
  const stopping = new AbortController();
  t.teardown(() => stopping.abort());
  const { body } = await fetch(`${url}/events?fields=status`, { signal: stopping.signal });
  let events = "";
  const listener = new WritableStream({ write: (text) => void (events += text) });
  body
    .pipeThrough(new TextDecoderStream())
    .pipeTo(listener)
    .catch(() => {});
  await eventually(() => events.includes('"total_count":0'));

  const agent = await start();
  const reaches = (status) =>
    eventually(() => {
      const file = box.path(`home/.claude/sessions/${agent.pid}.json`);
      return existsSync(file) && readFileSync(file, "utf8").includes(`"status":"${status}"`);
    });
  await reaches("idle");
  await Promise.race([eventually(() => events.includes('"name":"app"')), sleep(2000)]);
  t.regex(events, /"name":"app"/);

  (await agent.prompt("Build it")).reply(claude.shell(command.text));
  await reaches("waiting");
  t.regex((await box.cli([], { cwd: "home" })).stdout, /^app +waiting .*needs_input/m);
  box.repository("other");
  t.regex((await box.cli([], { cwd: "other" })).stdout, /^1 agent elsewhere needs you/m);
});
