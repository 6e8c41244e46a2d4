// 100 documents of 10 kB through the whole host, against reading them and calling mustache directly.
import { readdirSync, readFileSync } from "node:fs";
import Mustache from "mustache";
import { library } from "../support/content.js";
import { against, interleave, report } from "./harness.js";

const PARAGRAPH = `On {{metadata.git_branch}} in {{project.name}}, {{agent.name}} reads {{file.basename}}.
{{#metadata.git_dirty}}Commit first.{{/metadata.git_dirty}}{{^metadata.git_dirty}}Go on.{{/metadata.git_dirty}}
${"Keep each change small, and say why it was made. ".repeat(6)}\n`;

const VIEW = {
  metadata: { git_branch: "main", git_dirty: false },
  project: { name: "app" },
  agent: { name: "bench" },
};

export default async function ({ t, box }) {
  let edition = 0;
  /** Each text differs from every earlier one, so neither side finds it already parsed. */
  function rewrite() {
    const files = Array.from({ length: 100 }, (_, index) => [
      `${index}.md.mustache`,
      `${edition++}\n${PARAGRAPH.repeat(Math.ceil(10_000 / PARAGRAPH.length))}`,
    ]);
    box.write("guides/rules", Object.fromEntries(files));
    Mustache.clearCache();
  }
  box.repository("app");
  const { get } = await library(t, {}, { box, watch: true });
  const own = () => get("rules", { client: { name: "bench", version: "1" } });
  const direct = () =>
    readdirSync(box.path("guides/rules"))
      .map((name) => {
        const text = readFileSync(box.path("guides/rules", name), "utf8");
        return Mustache.render(text, { ...VIEW, file: { basename: name } }, {}, { escape: String });
      })
      .join("\n");

  const cold = await interleave(
    { own: { before: rewrite, run: own }, direct: { before: rewrite, run: direct } },
    7,
  );
  const warm = await interleave({ own, direct }, 61);
  for (const [state, times] of Object.entries({ "just edited": cold, unchanged: warm })) {
    report(`render 100 documents of 10 kB, ${state}`, times.own / times.direct, {
      unit: "x mustache",
      atMost: 3,
      note: against(times.own, times.direct),
    });
  }
}
