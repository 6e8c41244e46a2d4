import { posix } from "node:path";
import type { Json, Supplier } from "../../api/index.js";
import { inject, service } from "../../base/di.js";
import { NotFoundError, UsageError } from "../../base/errors.js";
import type { ContentList, Failures, RenderedContent } from "../../shapes/content.js";
import { discover, nameOf, type MatchedFile } from "./discover.js";
import { Document } from "./document.js";
import { parseExpression, parsePatterns } from "./expression.js";
import { CONTENT_LIMITS } from "./limits.js";
import { buildContexts, render } from "./render.js";
import { RenderSessions, type ContentQuery, type RenderSession } from "./render-sessions.js";
import { Templates } from "./templates.js";

export interface ExpressionQuery extends ContentQuery {
  /** Replaces the patterns of every category that the expression does not narrow itself. */
  pattern?: string;
}

/** Each document's variables, each with the layers that set or hide it, highest first. */
export interface ContentContexts extends Failures {
  files: { name: string; variables: Record<string, Supplier<Json>[]> }[];
}

/** Answers requests for guidance documents, for the command line, MCP and embedding programs. */
@service({ perClient: true })
export class Content {
  constructor(
    @inject(RenderSessions) private readonly sessions: RenderSessions,
    @inject(Templates) private readonly templates: Templates,
  ) {}

  /** Renders what an expression names. One broken file fails the request. */
  get(expression: string, query: ExpressionQuery = {}): Promise<RenderedContent> {
    return this.sessions.make(query, async (session) =>
      render(session, await this.loadExpression(session, expression, query.pattern)),
    );
  }

  /** Renders the one document that {@link list} gives this name, whatever characters it holds. */
  document(name: string, query: ContentQuery = {}): Promise<RenderedContent> {
    return this.sessions.make(query, async (session) => {
      const [category = "", ...path] = name.split("/");
      const found = await discover(session.library.category(category));
      const wanted = found.filter((each) => each.name === path.join("/"));
      const rendered = await render(session, await this.load(session, wanted));
      if (rendered.files.length > 0) return rendered;
      throw new NotFoundError(`Document '${name}' not found`);
    });
  }

  /** Lists the available content. Only front matter is rendered, and a broken file is skipped. */
  list(query: ContentQuery = {}): Promise<ContentList> {
    return this.sessions.make(query, async (session) => {
      const { library, report } = session;
      const orReport = <T>(source: string, work: Promise<T[]>) =>
        work.catch((error: unknown): T[] => {
          report.other(source, error);
          return [];
        });
      const found = await Promise.all(
        library.categories.map((each) =>
          orReport(each.category.name, discover(each).then(checkCount)),
        ),
      );
      const documents = await Promise.all(
        found.flat().map((each) => orReport(nameOf(each), this.load(session, [each]))),
      );
      const included = await buildContexts(session, documents.flat(), "list");
      return {
        categories: library.categories.map(({ category }) => ({
          ...category,
          patterns: [...category.patterns],
        })),
        collections: library.collections.map((each) => ({
          ...each,
          categories: [...each.categories],
        })),
        files: included.map(([document, context]) => document.summarise(context)),
        ...report.failures,
      };
    });
  }

  /** The variables that {@link get} would render with. */
  contexts(expression: string, query: ExpressionQuery = {}): Promise<ContentContexts> {
    return this.sessions.make(query, async (session) => {
      const documents = await this.loadExpression(session, expression, query.pattern);
      const files = (await buildContexts(session, documents, "explain")).map(
        ([{ name }, context]) => {
          const traces = [...context.flatten().keys()].map(
            (key) => [key, context.trace(key)] as const,
          );
          return { name, variables: Object.fromEntries(traces) };
        },
      );
      return { files, ...session.report.failures };
    });
  }

  private async loadExpression(
    session: RenderSession,
    expression: string,
    pattern = "",
  ): Promise<Document[]> {
    const patterns = parsePatterns(pattern);
    const terms = parseExpression(expression).map((term) => ({
      ...term,
      patterns: term.patterns ?? patterns,
    }));
    const unique = new Map<string, MatchedFile>();
    for (const found of (await Promise.all(session.library.select(terms).map(discover))).flat()) {
      const key = posix.join(found.root.path, found.category.dir, found.path);
      if (!unique.has(key)) unique.set(key, found);
    }
    return this.load(session, checkCount([...unique.values()]));
  }

  private async load({ report }: RenderSession, found: MatchedFile[]): Promise<Document[]> {
    const loaded = await Promise.all(found.map((each) => Document.load(each, this.templates)));
    const documents = loaded.filter((document) => document !== undefined);
    for (const { name, template } of documents) {
      if (template?.matter.warning) report.other(name, template.matter.warning);
    }
    return documents;
  }
}

function checkCount(found: MatchedFile[]): MatchedFile[] {
  const { documents } = CONTENT_LIMITS;
  if (found.length <= documents) return found;
  throw new UsageError(
    `${found.length} files match, and the limit is ${documents}; use a narrower pattern`,
  );
}
