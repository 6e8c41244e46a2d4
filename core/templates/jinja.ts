import type { Template, TemplateOptions } from "../api/index.js";

export function parseTemplate(_source: string, _options?: TemplateOptions): Template {
  throw new Error("templates are not available yet");
}
