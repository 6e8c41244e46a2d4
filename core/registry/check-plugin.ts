import type { Contributions, Plugin } from "../api/index.js";
import { isRecord } from "../config/located.js";

const API_VERSION = 1;

/** Throws unless the value is a plugin for this version of the API. */
export function checkPlugin(value: unknown): Plugin {
  if (!isRecord(value)) throw new Error("its default export must be a plugin object");
  if (value.apiVersion !== API_VERSION) {
    const asked = JSON.stringify(value.apiVersion);
    throw new Error(`asks for apiVersion ${asked}, and this fleetmeta supports ${API_VERSION}`);
  }
  if (typeof value.name !== "string") throw new Error("needs a name");
  if (typeof value.setup !== "function") throw new Error("needs a setup function");
  return value as unknown as Plugin;
}

/** Throws unless the value is what `setup` may return. */
export function checkContributions(value: unknown): Contributions {
  if (!isRecord(value)) throw new Error("setup must return an object");
  return value;
}
