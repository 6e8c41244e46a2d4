import type { Json, Segment, TemplateFilter } from "../api/index.js";
import type { Budget } from "./budget.js";
import { HELPERS } from "./helpers.js";
import { compileJinja } from "./jinja.js";
import { within, type Inclusion, type Language, type Parsed, type Source } from "./language.js";
import type { Run, Statement } from "./statements.js";
import { member, textOf } from "./values.js";

const filters = Object.fromEntries(
  [...HELPERS].map(([name, helper]): [string, TemplateFilter] => [
    name,
    (value, argument) => helper(value, textOf(argument)),
  ]),
);

/** A document in Jinja. As in Mustache, a line that holds only a block tag leaves no trace. */
class JinjaDocument implements Parsed {
  readonly names: readonly string[];
  readonly inclusions: Inclusion[] = [];
  private readonly run: Statement;

  constructor(readonly source: Source) {
    const { names, run } = within(source, () =>
      compileJinja(source.text, { filters, trimBlocks: true }, this.inclusions),
    );
    this.names = names;
    this.run = (state) => within(source, () => run(state));
  }

  render(variables: Json, partials: ReadonlyMap<string, Parsed>, budget: Budget): string {
    const output: Segment[] = [];
    const include = (name: string, state: Run) => {
      const partial = partials.get(name);
      if (partial instanceof JinjaDocument) partial.run(state);
    };
    this.run({ lookup: (name) => member(variables, name), output, budget, include });
    return output.map(({ text }) => text).join("");
  }
}

export const parseJinja: Language = (source) => new JinjaDocument(source);
