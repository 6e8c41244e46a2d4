// Photographs the live list in tmux, over the sample worktrees.
//   node test/server/cli/interactive/screenshot.js               renews docs/watch.png
//   node test/server/cli/interactive/screenshot.js FILE 80 24    at another size
import { startTmux } from "../../../agents/support/terminal.js";
import { sampleFleet, WORK } from "../../../support/sample-fleet.js";
import { PROGRAM } from "../../../support/sandbox.js";
import { launch } from "../../dashboard/browser.js";

const COLORS = { 31: "#ff7b72", 32: "#7ee787", 33: "#e3b341", 35: "#d2a8ff", 36: "#79c0ff" };
const PAGE = `margin: 0; padding: 14px; width: max-content; background: #0d1117; color: #e6edf3;
  font: 13px/1.4 "DejaVu Sans Mono", monospace`;
const STYLES = {
  1: "font-weight: bold",
  2: "opacity: 0.6",
  7: "background: #e6edf3; color: #0d1117",
};

/** Turns the text and the styles that tmux has captured into HTML. */
function toHtml(captured) {
  let [styles, color] = [[], "inherit"];
  const [start, ...parts] = captured.split("\x1b[");
  const spans = parts.map((part) => {
    const [, codes, text] = /^([\d;]*)m([^]*)/.exec(part);
    for (const code of codes.split(";").map(Number)) {
      if (code === 0) styles = [];
      if (code === 0 || code === 39 || code in COLORS) color = COLORS[code] ?? "inherit";
      if (code in STYLES) styles.push(STYLES[code]);
    }
    return `<span style="color: ${color}; ${styles.join("; ")}">${escaped(text)}</span>`;
  });
  return `<pre style='${PAGE}'>${escaped(start)}${spans.join("")}</pre>`;
}

const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

const [path = "docs/watch.png", width = 150, height = 18] = process.argv.slice(2);
const teardowns = [];
const t = { teardown: (step) => teardowns.unshift(step) };
try {
  const { box, args, env } = await sampleFleet(t, WORK.length);
  const open = startTmux(t, box.path("tmux"), { ...box.env, ...env, LANG: "C.UTF-8" });
  const list = open(box.dir, [process.execPath, PROGRAM, ...args, "--watch"], { width, height });
  await list.shows("Conflicts with");
  await list.shows("COST");
  const captured = list.tmux("capture-pane", "-p", "-e", "-N", "-t", list.pane).trimEnd();

  const browser = await launch();
  t.teardown(() => browser.close());
  const page = await browser.newPage({ deviceScaleFactor: 1.5 });
  await page.setContent(toHtml(captured));
  await page.locator("pre").screenshot({ path });
} finally {
  for (const step of teardowns) await step();
}
