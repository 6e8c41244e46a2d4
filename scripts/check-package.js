// Packs the package and checks what it shows the world: api/, schemas/ and docs/reference/ must be
// current, and publint and attw must pass. --update rewrites those files.
import { Extractor, ExtractorConfig } from "@microsoft/api-extractor";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, posix, resolve } from "node:path";
import { parseArgs } from "node:util";

const { update } = parseArgs({ options: { update: { type: "boolean" } } }).values;
const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const scratch = mkdtempSync(join(tmpdir(), "fleetmeta-package-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

function fail(message) {
  console.error(message);
  process.exitCode = 1;
}

function compare(file, generated) {
  if (existsSync(file) && readFileSync(file, "utf8") === generated) return;
  if (update) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, generated);
    console.log(`Updated ${file}`);
    return;
  }
  spawnSync("diff", ["-uN", file, "-"], {
    input: generated,
    stdio: ["pipe", "inherit", "inherit"],
  });
  fail(`${file} is out of date. If the change is meant, run: npm run check:package -- --update`);
}

function apiReport(name, types) {
  const config = ExtractorConfig.prepare({
    packageJsonFullPath: resolve("package.json"),
    configObject: {
      projectFolder: resolve("."),
      mainEntryPointFilePath: resolve(types),
      compiler: {
        overrideTsconfig: {
          compilerOptions: {
            target: "ES2023",
            module: "NodeNext",
            types: ["node"],
            skipLibCheck: true,
          },
          files: [resolve(types)],
        },
      },
      newlineKind: "lf",
      apiReport: {
        enabled: true,
        reportFileName: name,
        reportFolder: scratch,
        reportTempFolder: join(scratch, "temp"),
        // A type that users can reach is public, whether or not this entry point names it.
        includeForgottenExports: true,
      },
    },
  });
  const { succeeded } = Extractor.invoke(config, {
    localBuild: true,
    messageCallback: (message) => (message.handled = message.logLevel !== "error"),
  });
  if (!succeeded) fail(`API Extractor failed on ${types}`);
  return readFileSync(join(scratch, `${name}.api.md`), "utf8");
}

function check(program, ...args) {
  const { status } = spawnSync(resolve("node_modules/.bin", program), args, { stdio: "inherit" });
  if (status !== 0) fail(`${program} failed`);
}

// Packing builds dist/, which everything below reads.
execFileSync("npm", ["pack", "--silent", "--pack-destination", scratch], { stdio: "inherit" });
const tarball = join(scratch, `${manifest.name}-${manifest.version}.tgz`);

const { generateSchemas } = await import("./schemas.js");
const schemas = await generateSchemas();
for (const [name, text] of Object.entries(schemas)) compare(`schemas/${name}`, text);

const entries = Object.fromEntries(
  ["./plugin", "./plugin/schemas", "./testing", "."].map((path) => [
    posix.join(manifest.name, path),
    resolve(manifest.exports[path].types),
  ]),
);
for (const [specifier, types] of Object.entries(entries)) {
  const name = posix.basename(specifier);
  compare(`api/${name}.api.md`, apiReport(name, types));
}

const { generateReference } = await import("./reference/index.js");
for (const [name, text] of Object.entries(await generateReference(schemas, entries)))
  compare(`docs/reference/${name}`, text);

check("publint", "run", tarball, "--strict");
check("attw", tarball, "--profile", "esm-only", "--no-definitely-typed", "--format", "ascii");
