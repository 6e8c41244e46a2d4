import {
  buildSchema,
  execute as run,
  getArgumentValues,
  getNamedType,
  parse,
  validate,
} from "graphql";

/** The part of GitLab's schema that the collector may use, written from GitLab's source. */
const schema = buildSchema(`
  type Query { project(fullPath: ID!): Project, metadata: Metadata, currentUser: User }
  type Metadata { enterprise: Boolean! }
  type User { id: ID!, username: String! }
  type Users { nodes: [User] }
  type PageInfo { hasNextPage: Boolean!, endCursor: String }
  type Repository { rootRef: String }
  type ProjectPermissions { readCommitStatus: Boolean! }
  type BranchRule { name: String! }
  type BranchRules { nodes: [BranchRule] }
  type Project {
    id: ID!, fullPath: ID!, repository: Repository, forkedFrom: Project
    userPermissions: ProjectPermissions!
    branchRules(first: Int): BranchRules
    mergeRequests(iids: [String!], sourceBranches: [String!], state: MergeRequestState,
      sort: MergeRequestSort = CREATED_DESC, first: Int, after: String): MergeRequests
  }
  enum MergeRequestState { all closed locked merged opened }
  enum MergeRequestSort { CREATED_ASC CREATED_DESC }
  enum MergeStatus { CANNOT_BE_MERGED CANNOT_BE_MERGED_RECHECK CAN_BE_MERGED CHECKING UNCHECKED }
  enum CiJobStatus { CANCELED CREATED FAILED MANUAL PENDING RUNNING SKIPPED SUCCESS }
  type MergeRequests { nodes: [MergeRequest], pageInfo: PageInfo! }
  type MergeRequest {
    iid: String!, state: MergeRequestState!, draft: Boolean!, title: String!, webUrl: String
    sourceBranch: String!, targetBranch: String!, targetBranchExists: Boolean!
    sourceProject: Project, author: User, diffHeadSha: String, mergeCommitSha: String
    mergeStatusEnum: MergeStatus, detailedMergeStatus: String, autoMergeEnabled: Boolean!
    resolvableDiscussionsCount: Int, resolvedDiscussionsCount: Int, approvalsLeft: Int
    approvedBy(first: Int): Users, reviewers: Reviewers, headPipeline: Pipeline
    commits(first: Int): Commits, pipelines(first: Int): Pipelines
    updatedAt: String!, autoMergeStrategy: String
    discussions(first: Int, after: String): Discussions!
  }
  type Discussions { nodes: [Discussion], pageInfo: PageInfo! }
  type Discussion { resolvable: Boolean!, resolved: Boolean!, notes(first: Int): Notes! }
  type Notes { nodes: [Note] }
  type Note { system: Boolean!, body: String!, url: String, author: User, position: DiffPosition }
  type DiffPosition { filePath: String!, newLine: Int, oldLine: Int }
  type Commit { sha: String! }
  type Commits { nodes: [Commit] }
  type Interaction { reviewState: String }
  type Reviewer { mergeRequestInteraction: Interaction }
  type Reviewers { nodes: [Reviewer] }
  type Pipelines { nodes: [Pipeline] }
  type Pipeline {
    project: Project
    sha: String, status: String!, jobs(retried: Boolean, statuses: [CiJobStatus!], first: Int): Jobs
  }
  type Jobs { count: Int!, nodes: [Job], pageInfo: PageInfo! }
  type Job {
    id: ID, name: String, allowFailure: Boolean!, webPath: String, detailedStatus: DetailedStatus
  }
  type DetailedStatus { detailsPath: String, tooltip: String }
`);

const MAX_COMPLEXITY = 250;
const MAX_LENGTH = 10_000;
const MAX_PAGE = 100;

/** A field costs 1, or 2 if it reads the repository. */
const COSTS = {
  reviewers: 5,
  ...Object.fromEntries(
    ["rootRef", "diffHeadSha", "detailedMergeStatus", "targetBranchExists", "commits"].map(
      (name) => [name, 2],
    ),
  ),
};
/** Each item that these may give adds 1% to their cost, unless the items are named. */
const MULTIPLIED = ["mergeRequests", "jobs", "branchRules"];

/** Runs a query under GitLab's limits. `missingFields` are those that an older server lacks. */
export async function execute({ query, variables }, rootValue, missingFields) {
  const refuse = (...errors) => ({ errors });
  if (query.length > MAX_LENGTH) return refuse({ message: "Query too large" });
  const document = parse(query);
  const invalid = validate(schema, document);
  if (invalid.length > 0) return refuse(...invalid);
  const unknown = missingFields.filter((name) => new RegExp(`\\b${name}\\b`).test(query));
  if (unknown.length > 0) return refuse(...unknown.map(undefinedField));

  const score = complexityOf(document.definitions[0], schema.getQueryType(), variables);
  if (score > MAX_COMPLEXITY) {
    return refuse({
      message: `Query has complexity of ${score}, which exceeds max complexity of ${MAX_COMPLEXITY}`,
    });
  }
  return run({ schema, document, rootValue, variableValues: variables });
}

const undefinedField = (fieldName) => ({
  message: `Field '${fieldName}' doesn't exist on its type`,
  extensions: { code: "undefinedField", fieldName },
});

function complexityOf({ selectionSet }, type, variables) {
  const costs = (selectionSet?.selections ?? []).map((node) => {
    const field = type.getFields()[node.name.value];
    const { first = MAX_PAGE, iids, sort } = getArgumentValues(field, node, variables);
    const own = (COSTS[field.name] ?? 1) + (sort ? 1 : 0);
    const factor =
      MULTIPLIED.includes(field.name) && !iids ? 1 + Math.min(first, MAX_PAGE) / 100 : 1;
    return Math.floor((own + complexityOf(node, getNamedType(field.type), variables)) * factor);
  });
  return costs.reduce((sum, cost) => sum + cost, 0);
}

/** A page of `items`. A larger page than GitLab gives is cut without a word. */
export function connection(items, { first = MAX_PAGE, after } = {}) {
  const start = Number(after ?? 0);
  const end = Math.min(items.length, start + Math.min(first, MAX_PAGE));
  return {
    count: Math.min(items.length, 1001),
    nodes: items.slice(start, end),
    pageInfo: { hasNextPage: end < items.length, endCursor: end > start ? String(end) : null },
  };
}
