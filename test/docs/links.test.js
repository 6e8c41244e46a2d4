import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "../support/test.js";

const shipped = [...JSON.parse(readFileSync("package.json", "utf8")).files, "README.md", "LICENSE"];
const pages = readdirSync("docs", { recursive: true })
  .filter((file) => file.endsWith(".md"))
  .map((file) => join("docs", file));

const prose = (file) => readFileSync(file, "utf8").replace(/^```[^]*?^```/gm, "");

const anchorsOf = (file) =>
  prose(file)
    .match(/(?<=^#+ ).*/gm)
    .map((heading) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );

function leadsSomewhere(page, link) {
  const [path, anchor] = link.split("#");
  const file = path ? join(dirname(page), path) : page;
  if (!existsSync(file) || !shipped.includes(file.split("/")[0])) return false;
  return !anchor || anchorsOf(file).includes(anchor);
}

test("every link in the manual leads to a file and a heading that the package ships", (t) => {
  const broken = ["README.md", "CHANGELOG.md", ...pages].flatMap((page) =>
    (prose(page).match(/(?<=\]\()(?!https?:)[^)\s]+(?=\))/g) ?? [])
      .filter((link) => !leadsSomewhere(page, link))
      .map((link) => `${page}: ${link}`),
  );
  t.deepEqual(broken, []);
});
