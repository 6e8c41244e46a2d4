import { CHECK_STATUS, scene } from "../support/github/scene.js";
import { report } from "./harness.js";

const MOST_REQUESTS = { 50: 6, 500: 60 };

export default async ({ t }) => {
  for (const [size, atMost] of Object.entries(MOST_REQUESTS)) {
    const { github, cli, growFleet } = await scene(t, { latency: 300 });
    growFleet(Number(size));
    const refresh = async () => {
      const { agents } = JSON.parse((await cli(["list", "--json"])).stdout);
      const green = agents.filter(
        ({ metadata, errors }) => metadata[CHECK_STATUS] === "passing" && !errors,
      );
      return { requests: github.requests.splice(0).length, failed: size - green.length };
    };

    const first = await refresh();
    const again = await refresh();
    const fleet = `${size} workspaces`;
    report(`requests per refresh, ${fleet}`, first.requests, { atMost, note: "300 ms each" });
    report(`requests of a repeated run, ${fleet}`, again.requests, { atMost: 0 });
    report(`rows with a failed field, ${fleet}`, first.failed + again.failed, { atMost: 0 });
  }
};
