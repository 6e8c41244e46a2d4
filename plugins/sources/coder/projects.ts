import type { Project, Role } from "fleetmeta/plugin";
import type { Template, Build, Preset } from "./shapes.js";

export interface TemplateProject extends Project {
  template: Template;
  /** Every name that selects it, most readable first. */
  aliases: string[];
}

/** The templates that workspaces can be created from, each under a unique name. */
export function projectsOf(templates: readonly Template[]): TemplateProject[] {
  const usable = templates
    .filter(({ deprecated }) => !deprecated)
    .map((template) => {
      const { display_name, name, organization_name, description } = template;
      const aliases = [display_name || name, name, `${organization_name}/${name}`];
      return { template, description, aliases };
    });
  const isUnique = (alias: string) =>
    usable.filter(({ aliases }) => includesName(aliases, alias)).length === 1;
  return usable.map((each) => ({ ...each, name: each.aliases.find(isUnique) ?? each.template.id }));
}

/** The one choice with this name or, failing that, with this name or alias in any letter case. */
export function choose<T extends { name: string; aliases?: string[] }>(
  kind: string,
  wanted: string,
  choices: readonly T[],
): T {
  const exact = choices.filter(({ name }) => name === wanted);
  const near = choices.filter(({ name, aliases = [name] }) => includesName(aliases, wanted));
  const [found, ...others] = exact.length > 0 ? exact : near;
  if (found && others.length === 0) return found;
  const valid = (found ? near : choices).map(({ name }) => name).join(", ");
  const advice = valid ? `use one of: ${valid}` : "this token can see none";
  throw new Error(`${found ? "Ambiguous" : "Unknown"} ${kind} '${wanted}'; ${advice}`);
}

function includesName(names: readonly string[], wanted: string): boolean {
  return names.some((name) => name.toLowerCase() === wanted.toLowerCase());
}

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
