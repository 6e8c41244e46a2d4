import type { Json, Segment, TemplateFilter } from "../api/index.js";
import {
  withLocation,
  type Budget,
  type IncludeTag,
  type Language,
  type ParsedTemplate,
  type Source,
} from "./language.js";
import { HELPERS } from "./helpers.js";
import { compileJinja, type RenderState, type Statement } from "./jinja.js";
import { member, textOf } from "./values.js";

const filters = Object.fromEntries(
  [...HELPERS].map(([name, helper]): [string, TemplateFilter] => [
    name,
    (value, argument) => helper(value, textOf(argument)),
  ]),
);

/** A document in Jinja. As in Mustache, a line that holds only a block tag is left out of the output. */
class JinjaDocument implements ParsedTemplate {
  readonly names: readonly string[];
  readonly includeTags: IncludeTag[] = [];
  private readonly run: Statement;

  constructor(readonly source: Source) {
    const { names, run } = withLocation(source, () =>
      compileJinja(source.text, { filters, trimBlocks: true }, this.includeTags),
    );
    this.names = names;
    this.run = (state) => withLocation(source, () => run(state));
  }

  render(variables: Json, partials: ReadonlyMap<string, ParsedTemplate>, budget: Budget): string {
    const output: Segment[] = [];
    const include = (name: string, state: RenderState) => {
      const partial = partials.get(name);
      if (partial instanceof JinjaDocument) partial.run(state);
    };
    this.run({ lookup: (name) => member(variables, name), output, budget, include });
    return output.map(({ text }) => text).join("");
  }
}

export const parseJinja: Language = (source) => new JinjaDocument(source);
