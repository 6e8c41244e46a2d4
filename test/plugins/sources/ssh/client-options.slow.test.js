import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { testWith } from "../../../support/programs.js";
import { eventually, sandbox } from "../../../support/sandbox.js";
import { startSshd } from "../../../support/sshd.js";

const test = testWith("sshd", "ssh", "ssh-agent");
const timeouts = { field: 60, collection: 120 };

async function listed(box, config, env) {
  box.write(".", { "config.yaml": JSON.stringify({ timeouts, ...config }) });
  const args = ["list", "--json", "--config", box.path("config.yaml")];
  return JSON.parse((await box.cli(args, { env })).stdout).agents;
}

for (const client of [
  ["SessionType none"],
  ["StdinNull yes"],
  ["ForkAfterAuthentication yes"],
  ["IgnoreUnknown UseKeychain", "UseKeychain yes"],
]) {
  test(`a host is listed with ${client.join(" and ")} in the user's configuration`, async (t) => {
    const box = sandbox(t);
    const sshd = await startSshd(t, box, { client });
    box.repository("app");
    const agents = await listed(box, { workspaces: [sshd.entry("app")] });
    t.like(agents, [{ metadata: { git_branch: "main" } }]);
  });
}

test("the user's agent is forwarded only when ssh_args asks for it", async (t) => {
  const box = sandbox(t);
  const sshd = await startSshd(t, box, { client: ["ForwardAgent yes"] });
  const env = { SSH_AUTH_SOCK: box.path("agent.sock") };
  const agent = spawn("ssh-agent", ["-D", "-a", env.SSH_AUTH_SOCK], { stdio: "ignore" });
  t.teardown(() => agent.kill());
  await eventually(() => existsSync(env.SSH_AUTH_SOCK));

  const cmd = '[ -S "$SSH_AUTH_SOCK" ] && echo yes || echo no';
  const data = { forwarded: { cmd, include_in_list: true } };
  for (const [flags, forwarded] of [
    [[], "no"],
    [["-A"], "yes"],
  ]) {
    const workspaces = [sshd.entry("home", { ssh_args: [...sshd.args, ...flags] })];
    t.like(await listed(box, { workspaces, data }, env), [{ metadata: { forwarded } }]);
  }
});
