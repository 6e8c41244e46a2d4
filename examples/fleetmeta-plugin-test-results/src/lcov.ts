/** In percent; null where the reports measure nothing of the kind. */
export interface Coverage {
  lines: number | null;
  branches: number | null;
}

/** Merges lcov reports. A line that several records name counts once, and as run if any ran it. */
export function parseLcov(reports: { file: string; text: string }[]): Coverage {
  const lines = new Map<string, boolean>();
  const branches = new Map<string, boolean>();
  for (const { file, text } of reports) {
    if (text !== "" && !text.endsWith("end_of_record")) {
      throw new Error(`${file} is not a complete lcov report`);
    }
    let source = "";
    const note = (places: Map<string, boolean>, place: string, count: string) => {
      const key = `${source}:${place}`;
      places.set(key, places.get(key) === true || Number(count) > 0);
    };
    for (const [, kind, rest = ""] of text.matchAll(/^(SF|DA|BRDA):(.*)/gm)) {
      const parts = rest.split(",");
      if (kind === "SF") source = rest;
      else if (kind === "DA") note(lines, parts[0] ?? "", parts[1] ?? "");
      else note(branches, parts.slice(0, -1).join(), parts.at(-1) ?? "");
    }
  }
  return { lines: percent(lines), branches: percent(branches) };
}

/** Rounded down, so that 100 means all. */
function percent(places: Map<string, boolean>): number | null {
  const run = [...places.values()].filter(Boolean).length;
  return places.size === 0 ? null : Math.floor((1000 * run) / places.size) / 10;
}
