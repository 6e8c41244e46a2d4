import { statSync } from "node:fs";
import { posix } from "node:path";
import {
  ChainMap,
  type ClientFacts,
  type Json,
  type ProjectFacts,
  type Supplier,
} from "../../api/index.js";
import { inject, service } from "../../base/di.js";
import { Environment } from "../../base/environment.js";
import { NotFoundError, toError, UsageError } from "../../base/errors.js";
import type { Job } from "../../engine/job.js";
import { Requests, type RequestOptions } from "../../engine/requests.js";
import type { ContentList, Failures, RenderedContent } from "../../shapes/content.js";
import { Budget } from "../../templates/language.js";
import { WorkspaceFinder, type Target } from "../../workspaces/workspace-finder.js";
import { holding, type WorkspaceState } from "../../workspaces/workspace-state.js";
import { Contexts, type DocumentFacts } from "./contexts.js";
import { Document } from "./document.js";
import { Libraries, WORKSPACE_FILE } from "./libraries.js";
import { discover, nameOf, type Library, type MatchedFile } from "./library.js";
import { parseExpression, parsePatterns, CONTENT_LIMITS } from "./schema.js";
import { FailureReport, pathHider } from "./variables.js";

/** Who asks for content, and about which workspace. */
export interface ContentQuery extends RequestOptions {
  /** Without one, there is only the operator's content, and no field is known. */
  workspace?: Target;
  client?: ClientFacts;
}

/** What one request for content works with. */
interface RenderSession {
  library: Library;
  report: FailureReport;
  /** Gives a function that makes contexts, for templates that use these names. */
  contexts(
    names: readonly string[],
    now?: Date,
  ): (document: DocumentFacts) => Promise<ChainMap<Json>>;
}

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
    @inject(Requests) private readonly requests: Requests,
    @inject(WorkspaceFinder) private readonly finder: WorkspaceFinder,
    @inject(Libraries) private readonly libraries: Libraries,
    @inject(Contexts) private readonly layers: Contexts,
    @inject(Environment) private readonly environment: Environment,
  ) {}

  /** Renders what an expression names. One broken file fails the request. */
  get(expression: string, query: ExpressionQuery = {}): Promise<RenderedContent> {
    return this.session(query, async (session) =>
      render(session, await loadExpression(session, expression, query.pattern)),
    );
  }

  /** Renders the one document that {@link list} gives this name, whatever characters it holds. */
  document(name: string, query: ContentQuery = {}): Promise<RenderedContent> {
    return this.session(query, async (session) => {
      const [category = "", ...path] = name.split("/");
      const found = await discover(session.library.category(category));
      const wanted = found.filter((each) => each.name === path.join("/"));
      const rendered = await render(session, await load(session, wanted));
      if (rendered.files.length > 0) return rendered;
      throw new NotFoundError(`Document '${name}' not found`);
    });
  }

  /** Lists the available content. Only front matter is rendered, and a broken file is skipped. */
  list(query: ContentQuery = {}): Promise<ContentList> {
    return this.session(query, async (session) => {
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
        found.flat().map((each) => orReport(nameOf(each), load(session, [each]))),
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
    return this.session(query, async (session) => {
      const documents = await loadExpression(session, expression, query.pattern);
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

  /** Runs `answer` over one connection to the workspace, and removes absolute paths from its errors. */
  session<T>(query: ContentQuery, answer: (session: RenderSession) => Promise<T>): Promise<T> {
    return this.requests.run(query, async (job) => {
      const workspace = query.workspace
        ? await this.finder.resolve(job, query.workspace)
        : undefined;
      return holding(workspace?.machine, () => this.run(job, workspace, query.client, answer));
    });
  }

  private async run<T>(
    job: Job,
    workspace: WorkspaceState | undefined,
    client: ClientFacts | undefined,
    answer: (session: RenderSession) => Promise<T>,
  ): Promise<T> {
    const { library, failure, withheld } = await this.libraries.open(job, workspace);
    const hidePaths = pathHider(workspace ? [workspace.path] : []);
    const report = new FailureReport((text) => hidePaths(this.environment.redact(text)));
    if (failure ?? withheld) report.other(WORKSPACE_FILE, failure ?? withheld);
    const project = projectOf(workspace, library);
    try {
      return await answer({
        library,
        report,
        contexts: (names, now = new Date()) =>
          this.layers.prepare({ job, workspace, report, client, project, names, now }),
      });
    } catch (thrown) {
      // The name that was not found may well be in the file that could not be read.
      const error = failure && thrown instanceof NotFoundError ? failure : toError(thrown);
      error.message = report.clean(error.message);
      throw error;
    }
  }
}

function projectOf(workspace: WorkspaceState | undefined, library: Library): ProjectFacts {
  const stats =
    workspace && !workspace.remote
      ? statSync(workspace.path, { throwIfNoEntry: false })
      : undefined;
  return {
    name: workspace?.spec.project ?? workspace?.name,
    // Zero where the file system does not record it.
    createdAt: stats?.birthtimeMs ? stats.birthtime : undefined,
    categories: library.categories.map(({ category }) => category.name),
    collections: library.collections.map(({ name }) => name),
  };
}

async function loadExpression(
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
  return load(session, checkCount([...unique.values()]));
}

async function load({ report }: RenderSession, found: MatchedFile[]): Promise<Document[]> {
  const loaded = await Promise.all(found.map((each) => Document.load(each)));
  const documents = loaded.filter((document) => document !== undefined);
  for (const { name, template } of documents) {
    if (template?.matter.warning) report.other(name, template.matter.warning);
  }
  return documents;
}

function checkCount(found: MatchedFile[]): MatchedFile[] {
  const { documents } = CONTENT_LIMITS;
  if (found.length <= documents) return found;
  throw new UsageError(
    `${found.length} files match, and the limit is ${documents}; use a narrower pattern`,
  );
}

type InContext = [Document, ChainMap<Json>];

/**
 * The documents whose requirements are met, each in its context. A listing needs only the
 * variables that front matter uses, and a plain file needs a context only to explain it.
 */
async function buildContexts(
  session: RenderSession,
  documents: Document[],
  purpose: "render" | "list" | "explain",
): Promise<InContext[]> {
  const names = documents.flatMap((each) =>
    purpose === "list" ? each.frontMatterNames : each.names,
  );
  const contextOf = session.contexts([...new Set(names)]);
  const below = await Promise.all(
    documents.map(async (document): Promise<InContext> => {
      const { found, facts: file, template } = document;
      if (!template && purpose !== "explain") return [document, new ChainMap("none")];
      const { category, collection } = found;
      return [document, await contextOf({ category, collection, file })];
    }),
  );
  const budget = new Budget();
  return below.flatMap(([document, lower]): InContext[] => {
    try {
      const context = document.applyFrontMatter(lower, budget);
      return context ? [[document, context]] : [];
    } catch (error) {
      if (purpose !== "list") throw error;
      session.report.other(document.name, error);
      return [];
    }
  });
}

export async function render(
  session: RenderSession,
  documents: Document[],
): Promise<RenderedContent> {
  const included = await buildContexts(session, documents, "render");
  const budget = new Budget();
  const texts = included.map(([document, context]) => {
    const text = document.render(context, budget);
    if (included.length === 1) return text;
    return `--- ${document.name} ---\n${text}${text.endsWith("\n") ? "" : "\n"}`;
  });
  return {
    content: texts.join("\n"),
    files: included.map(([document, context]) => document.summarise(context)),
    ...session.report.failures,
  };
}
