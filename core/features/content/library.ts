import picomatch from "picomatch";
import { ChainMap, type CategoryFacts, type CollectionFacts } from "../../api/index.js";
import { NotFoundError } from "../../base/errors.js";
import type { ContentRoot } from "./root.js";
import {
  describeUnknown,
  parseExpression,
  CONTENT_LIMITS,
  withoutSuffix,
  type Definitions,
  type ExpressionTerm,
} from "./schema.js";

/** Some of a category's files. */
interface CategorySelection {
  root: ContentRoot;
  category: CategoryFacts;
  /** The innermost collection through which it was requested. */
  collection?: CollectionFacts;
  patterns: readonly string[];
}

/** The categories and collections available to one request. A higher layer replaces one by name. */
export class Library {
  private categoryLayers = new ChainMap<CategorySelection>("none");
  private collectionLayers = new ChainMap<CollectionFacts>("none");

  add(
    layer: string,
    { categories, collections }: Omit<Definitions, "root">,
    root: ContentRoot,
  ): void {
    this.categoryLayers = this.categoryLayers.child(
      layer,
      categories.map((category) => [
        category.name,
        { root, category, patterns: category.patterns },
      ]),
    );
    this.collectionLayers = this.collectionLayers.child(
      layer,
      collections.map((collection) => [collection.name, collection]),
    );
  }

  /** Each category, with its own patterns. */
  get categories(): CategorySelection[] {
    return [...this.categoryLayers.flatten().values()];
  }

  get collections(): CollectionFacts[] {
    return [...this.collectionLayers.flatten().values()];
  }

  get names(): Set<string> {
    return new Set([
      ...this.categoryLayers.flatten().keys(),
      ...this.collectionLayers.flatten().keys(),
    ]);
  }

  category(name: string): CategorySelection {
    const selection = this.categoryLayers.get(name);
    if (selection) return selection;
    throw new NotFoundError(describeUnknown(name, this.names));
  }

  /** What the terms ask for, in order. A collection that was already expanded is skipped. */
  select(terms: readonly ExpressionTerm[]): CategorySelection[] {
    const seen = new Set<string>();
    const expand = (
      { name, patterns }: ExpressionTerm,
      parent?: CollectionFacts,
    ): CategorySelection[] => {
      // If both have the name, it means the collection in a request, and the category in a collection.
      const collection =
        parent && this.categoryLayers.has(name) ? undefined : this.collectionLayers.get(name);
      if (!collection) {
        const whole = this.category(name);
        return [{ ...whole, collection: parent, patterns: patterns ?? whole.patterns }];
      }
      const key = JSON.stringify([name, patterns]);
      if (seen.has(key)) return [];
      seen.add(key);
      return collection.categories
        .flatMap(parseExpression)
        .flatMap((term) => expand({ ...term, patterns: patterns ?? term.patterns }, collection));
    };
    return terms.flatMap((term) => expand(term));
  }
}

/** A file that a selection matched. */
export interface MatchedFile extends CategorySelection {
  /** Relative to the category's folder. */
  path: string;
  /** The same, without a template's suffix. */
  name: string;
}

/** The name under which a document is shown. */
export const nameOf = ({ category, name }: MatchedFile): string => `${category.name}/${name}`;

/** Partials, and the backups that merge tools leave. */
const SKIPPED = /(^|\/)_|\.orig$/;

function depthOf(pattern: string): number {
  const deepest = CONTENT_LIMITS.levels + 1;
  return pattern.includes("**") ? deepest : Math.min(deepest, pattern.split("/").length);
}

/** A selection's files by name. A plain file hides a template of the same name. */
export async function discover(selection: CategorySelection): Promise<MatchedFile[]> {
  const { root, category, patterns } = selection;
  const paths = await root.files(category.dir, Math.max(1, ...patterns.map(depthOf)));
  if (!paths) throw new Error(`${category.dir}: there is no such folder in the content root`);

  const globs = patterns.flatMap((pattern) => [pattern, `${pattern}.*`]);
  const matches = picomatch(globs, { nonegate: true, noextglob: true });
  const found = new Map<string, MatchedFile>();
  // `guide.md` sorts before `guide.md.mustache`, so the plain file wins.
  for (const path of paths.toSorted()) {
    const name = withoutSuffix(path);
    if (SKIPPED.test(path) || found.has(name) || !matches(name)) continue;
    found.set(name, { ...selection, path, name });
  }
  return [...found.values()];
}
