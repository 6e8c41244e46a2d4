import type { Settings } from "../../config/settings.js";

/** Throws a ConfigError if the operator's `content` is wrong. Loads nothing when there is none. */
export async function checkContent(settings: Settings): Promise<void> {
  const setting = settings.layers.get("content");
  if (!setting) return;
  const { readDefinitions } = await import("./schema.js");
  await readDefinitions(setting.located);
}
