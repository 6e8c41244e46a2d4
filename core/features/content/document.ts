import { posix } from "node:path";
import { LRUCache } from "lru-cache";
import type { ChainMap, FileFacts, Json } from "../../api/index.js";
import { messageOf } from "../../base/errors.js";
import { LIMITS } from "../../base/limits.js";
import type { DocumentSummary } from "../../shapes/content.js";
import {
  UnknownValue,
  lineAt,
  type Budget,
  type ParsedTemplate,
  type Language,
} from "../../templates/language.js";
import { isMap } from "../../templates/values.js";
import { isMet, requirementsIn, splitFrontMatter, type FrontMatter } from "./front-matter.js";
import { nameOf, type MatchedFile } from "./library.js";
import type { ContentRoot } from "./root.js";
import { languageOf, CONTENT_LIMITS, type LanguageName } from "./schema.js";

const NO_PARTIALS = new Map<string, ParsedTemplate>();

/** One file, read and parsed. A plain file has no template. */
export class Document {
  private constructor(
    readonly found: MatchedFile,
    readonly facts: FileFacts,
    private readonly text: string,
    readonly template?: TemplateFile,
    private readonly partials = NO_PARTIALS,
  ) {}

  /** Undefined for what is not a regular file, such as a dangling link. */
  static async load(found: MatchedFile): Promise<Document | undefined> {
    const { root, category, path, name } = found;
    const file = posix.join(category.dir, path);
    const text = await root.read(file);
    if (text === undefined) return undefined;
    const facts = { path, name, ...root.facts(file, text) };
    const language = languageOf(path);
    if (!language) return new Document(found, facts, text);
    const template = await parse(root, file, text, language);
    const partials = await partialsOf(found, template, language);
    return new Document(found, facts, text, template, partials);
  }

  get name(): string {
    return nameOf(this.found);
  }

  /** The dotted names that its front matter reads. */
  get frontMatterNames(): string[] {
    const { template } = this;
    if (!template) return [];
    return [
      ...requirementsIn(template.matter.variables).flatMap(({ names }) => names),
      ...template.keys.flatMap(([, { names }]) => names),
    ];
  }

  /** The dotted names that any part of it reads. */
  get names(): string[] {
    return [...this.frontMatterNames, ...this.bodyNames];
  }

  private get bodyNames(): string[] {
    const bodies = this.template ? [this.template.body, ...this.partials.values()] : [];
    return bodies.flatMap(({ names }) => names);
  }

  /** Puts its front matter on top of a context. Undefined when a requirement is not met. */
  applyFrontMatter(below: ChainMap<Json>, budget: Budget): ChainMap<Json> | undefined {
    if (!this.template?.matter.variables.size) return below;
    const { matter, keys } = this.template;
    const context = below.child("front matter", matter.variables);
    const variables = variablesOf(context);
    if (!requirementsIn(matter.variables).every((each) => isMet(each, variables))) return undefined;
    for (const [key, template] of keys) {
      context.set(
        key,
        template.render(guardFields(variables, template.names), NO_PARTIALS, budget),
      );
    }
    return context;
  }

  /** Takes the context that {@link applyFrontMatter} returned. */
  summarise(context: ChainMap<Json>): DocumentSummary {
    const own = ["description", "instruction", "type"]
      .filter((key) => this.template?.matter.variables.has(key))
      .map((key) => [key, context.get(key)] as const);
    return { name: this.name, category: this.found.category.name, ...Object.fromEntries(own) };
  }

  render(context: ChainMap<Json>, budget: Budget): string {
    const body = this.template?.body;
    if (!body) return budget.write(this.text);
    return body.render(guardFields(variablesOf(context), this.bodyNames), this.partials, budget);
  }
}

export function variablesOf(context: ChainMap<Json>): Record<string, Json> {
  return Object.fromEntries(context.flatten());
}

/**
 * Makes each failed or stale field unknown to a template that reads these `names`, since absent
 * would read as false. A template that reads `metadata_errors.FIELD` handles that field itself.
 */
function guardFields(variables: Record<string, Json>, names: readonly string[]): Json {
  const fieldsIn = (map: string) =>
    names.flatMap((name) => (name.startsWith(`${map}.`) ? name.slice(map.length + 1) : []));
  const { metadata, metadata_errors: errors } = variables;
  if (metadata !== undefined && !isMap(metadata)) return variables;
  // Without `metadata`, its extractor has failed, and with it every field.
  const failed = metadata
    ? Object.keys(isMap(errors) ? errors : {})
    : fieldsIn("metadata").map((name) => name.replace(/\..*/s, ""));
  const handled = metadata ? fieldsIn("metadata_errors") : [];
  const guarded = { ...metadata };
  for (const field of failed.filter((name) => !handled.includes(name))) {
    const get = () => {
      throw new UnknownValue(field, `[${field} is unknown]`);
    };
    Object.defineProperty(guarded, field, { get, enumerable: false, configurable: true });
  }
  return failed.length > 0 ? { ...variables, metadata: guarded } : variables;
}

/** A file, parsed. */
interface TemplateFile {
  matter: FrontMatter;
  body: ParsedTemplate;
  /** The keys of the front matter that are templates themselves. */
  keys: [key: string, template: ParsedTemplate][];
}

const LANGUAGES: Record<LanguageName, () => Promise<Language>> = {
  mustache: async () => (await import("../../templates/mustache.js")).parseMustache,
  jinja: async () => (await import("../../templates/jinja-document.js")).parseJinja,
};

const BLANKS = new RegExp(`(?<!\\s)\\s{${CONTENT_LIMITS.blanks + 1}}`);

/** Files are read every time, and parsed only when they have changed. */
const parsed = new LRUCache<string, { text: string; template: TemplateFile }>({
  maxSize: 16 * LIMITS.fileBytes,
  sizeCalculation: ({ text }) => text.length + 1000,
});

/** `file` is relative to the root. */
async function parse(root: ContentRoot, file: string, text: string, name: LanguageName) {
  const key = `${name}\0${root.path}\0${file}`;
  const known = parsed.get(key);
  if (known?.text === text) return known.template;

  const blanks = text.search(BLANKS);
  if (blanks >= 0) {
    const problem = `more than ${CONTENT_LIMITS.blanks} blank characters stand in a row`;
    throw new Error(`${file}:${lineAt(text, blanks)}: ${problem}`);
  }
  const language = await LANGUAGES[name]();
  const { matter, body } = await splitFrontMatter(text.replace(/\r\n?/g, "\n"), file);
  const keys: TemplateFile["keys"] = matter.templates.map(([key, each]) => [key, language(each)]);
  const template: TemplateFile = { matter, body: language(body), keys };
  parsed.set(key, { text, template });
  return template;
}

/** Every partial that a template includes, directly or not, keyed by the name in its tag. */
async function partialsOf(found: MatchedFile, template: TemplateFile, language: LanguageName) {
  const partials = new Map<string, ParsedTemplate>();
  const { file } = template.body.source;
  const wanted = [
    ...template.matter.includes.map(({ path, line }) => ({
      name: posix.basename(path),
      path,
      optional: false,
      place: () => `${file}:${line}`,
    })),
    ...includesOf(template.body),
  ];
  const tried = new Set<string>();
  // The list grows as partials include others.
  for (const { name, path, optional, place } of wanted) {
    if (partials.has(name) || (optional && tried.has(name))) continue;
    const refuse = (problem: string) => new Error(`${place()}: ${problem}`);
    if (tried.add(name).size > CONTENT_LIMITS.partials) {
      throw refuse(`a document may have at most ${CONTENT_LIMITS.partials} partials`);
    }
    const source = await readPartial(found, path, language).catch((error: unknown) => {
      throw refuse(messageOf(error));
    });
    if (!source && !optional) throw refuse(`the partial ${fileNameOf(path)} does not exist`);
    if (!source) continue;
    const { body } = await parse(found.root, source.file, source.text, language);
    partials.set(name, body);
    wanted.push(...includesOf(body));
  }
  return partials;
}

function includesOf({ includeTags, source }: ParsedTemplate) {
  return includeTags.map((tag) => ({
    name: tag.name,
    path: tag.name,
    optional: tag.optional,
    place: () => `${source.file}:${source.line + tag.line - 1}`,
  }));
}

const fileNameOf = (path: string) => path.replace(/_?([^/]*)$/, "_$1");

/** `parts/intro` is `parts/_intro` in the category's folder, with any extension. */
async function readPartial({ root, category }: MatchedFile, path: string, language: LanguageName) {
  if (posix.isAbsolute(path)) throw new Error("a partial must be named from the category's folder");
  const { dir, base } = posix.parse(posix.join(category.dir, fileNameOf(path)));
  const candidates = ((await root.files(dir || ".", 1)) ?? [])
    .filter((name) => `${name}.`.startsWith(`${base}.`) && !name.endsWith(".orig"))
    .sort();
  const name =
    candidates.find((each) => languageOf(each) === language) ??
    candidates.find((each) => !languageOf(each));
  if (name === undefined) return undefined;
  const file = posix.join(dir, name);
  const text = await root.read(file);
  return text === undefined ? undefined : { file, text };
}
