import type { Role } from "fleetmeta/plugin";
import type { Build, Preset } from "./shapes.js";

/** The one role of a template that has no presets. */
const PLAIN_ROLE: Role = { name: "coder", description: "The template as it is", default: true };

/** A template version's roles. Where no preset is marked as the default, the first one is. */
export function rolesOf(presets: readonly Preset[]): (Role & { preset?: Preset })[] {
  if (presets.length === 0) return [PLAIN_ROLE];
  const usual = presets.find((preset) => preset.Default) ?? presets[0];
  return presets.map((preset) => ({
    name: preset.Name,
    description: preset.Description,
    default: preset === usual,
    preset,
  }));
}

/** `presets` are those of the build's own template version, since each version has new ids. */
export function roleOf(build: Build, presets: readonly Preset[]): string | undefined {
  const id = build.template_version_preset_id;
  return rolesOf(presets).find(({ preset }) => !preset || preset.ID === id)?.name;
}
