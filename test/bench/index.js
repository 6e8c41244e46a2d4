// Runs every *.bench.js here, or those named: npm run bench -- fleet
import { readdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { sandbox } from "../support/sandbox.js";

const wanted = process.argv.slice(2);
const names = readdirSync(new URL(".", import.meta.url))
  .flatMap((file) => /^(.+)\.bench\.js$/.exec(file)?.[1] ?? [])
  .filter((name) => wanted.length === 0 || wanted.includes(name));

console.log(`Node ${process.version}, ${availableParallelism()} cores`);
for (const name of names) {
  console.log(`\n# ${name}`);
  const teardowns = [];
  const t = { teardown: (step) => teardowns.unshift(step) };
  try {
    const { default: run } = await import(`./${name}.bench.js`);
    await run({ t, box: sandbox(t) });
  } finally {
    for (const step of teardowns) await step();
  }
}
