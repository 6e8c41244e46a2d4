import type { Json } from "fleetmeta/plugin";

const STRING_OR_SPACE = /("[^"\\]*(?:\\.[^"\\]*)*")|\s+/g;

/** Reads untyped output as JSON if it survives a round trip, which the version `1.10` does not. */
export function guessValue(output: string): Json {
  if (output === "") return null;
  try {
    const value = JSON.parse(output) as Json;
    return JSON.stringify(value) === compact(output) ? value : output;
  } catch {
    return output;
  }
}

/** Evens out spacing and escapes, in which programs such as jq and gh differ without meaning to. */
function compact(json: string): string {
  return json.replace(STRING_OR_SPACE, (_, string?: string) =>
    string ? JSON.stringify(JSON.parse(string)) : "",
  );
}
