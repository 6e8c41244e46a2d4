import type { Json } from "fleetmeta/plugin";

const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/g;
const NUMBER = /-?\d[\d.e+-]*/gi;

/** Reads untyped output as JSON, unless that would alter a number such as the version `1.10`. */
export function guessValue(output: string): Json {
  if (output === "") return null;
  try {
    const value = JSON.parse(output) as Json;
    const numbers = output.replace(STRING, "").match(NUMBER) ?? [];
    return numbers.every((number) => String(Number(number)) === number) ? value : output;
  } catch {
    return output;
  }
}
