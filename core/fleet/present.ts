import type { Failures, Json } from "../api/index.js";
import { failureOf, messageOf } from "../base/errors.js";
import type { Collection, Reading } from "../fields/collection-runner.js";
import type { FieldSet } from "../fields/field-set.js";
import type { Agent, AgentDetail, FieldValue, Metadata } from "../shapes/fleet.js";

const METADATA_VERSION = "1.0";

/** The answer that says which fields a workspace has, and reads none of them. */
export const FIELD_SET = {
  key: "fields",
  select: () => [],
  present: ({ fieldSet }: Collection) => fieldSet,
};

export function toMetadata({ readings, problems, fieldSet }: Collection): Metadata {
  const { failures } = describeErrors(problems, readings.values());
  return {
    data: Object.fromEntries(
      [...readings].map(([name, reading]) => [name, toFieldValue(reading, fieldSet)]),
    ),
    meta: {
      version: METADATA_VERSION,
      collected_at: new Date().toISOString(),
      ...(problems.length > 0 && {
        errors: problems.map(({ source, message }) => ({ source, message })),
      }),
      ...(failures && { failures }),
    },
  };
}

/** A row of the list, with the values of the `shown` fields that the workspace offers. */
export function toAgent(collection: Collection, shown: readonly string[]): Agent {
  const readings = shown.flatMap((name) => collection.readings.get(name) ?? []);
  const values = readings.map(({ definition, value }): [string, Json] => [definition.name, value]);
  return withFacts(collection, readings, Object.fromEntries(values));
}

export function toAgentDetail(
  collection: Collection,
): Omit<AgentDetail, "path" | "workspace_id" | "spec"> {
  return withFacts(collection, [...collection.readings.values()], toMetadata(collection));
}

function withFacts<M>(
  { workspace, agent, fieldSet, problems }: Collection,
  readings: Reading[],
  metadata: M,
) {
  return {
    id: workspace.id,
    name: workspace.name,
    project: workspace.spec.project ?? null,
    role: workspace.spec.role ?? null,
    status: agent.status,
    ...(agent.detail !== undefined && { status_detail: agent.detail }),
    ...(agent.reportedAt !== undefined && { status_since: agent.reportedAt }),
    current_task: agent.task ?? null,
    metadata,
    metadata_count: fieldSet.usual.length,
    ...describeErrors(problems, readings),
  };
}

/** What failed, by field or source: in words, whose form is documented, and as data. */
function describeErrors(
  problems: Collection["problems"],
  readings: Iterable<Reading>,
): Pick<Agent, "errors" | "failures"> {
  const errors = new Map<string, string>();
  const failures = new Map<string, Failures[string]>();
  for (const { source, message, failure, staleSince } of problems) {
    const first = failures.get(source);
    const all = first ? `${errors.get(source)}; ${message}` : message;
    errors.set(source, all);
    const own = { ...failure, ...(staleSince && { stale_since: staleSince }) };
    failures.set(source, first ? { code: first.code, message: all } : own);
  }
  for (const { definition, error, staleSince } of readings) {
    if (!error) continue;
    errors.set(
      definition.name,
      (staleSince ? `stale since ${staleSince}: ` : "") + messageOf(error),
    );
    failures.set(definition.name, {
      ...failureOf(error),
      ...(staleSince && { stale_since: staleSince }),
    });
  }
  if (errors.size === 0) return {};
  return { errors: Object.fromEntries(errors), failures: Object.fromEntries(failures) };
}

function toFieldValue(
  { definition, value, error, staleSince, note }: Reading,
  fieldSet: FieldSet,
): FieldValue {
  const { field } = definition;
  return {
    value,
    ...(error !== undefined && { error: messageOf(error) }),
    ...(staleSince !== undefined && { stale_since: staleSince }),
    ...(note !== undefined && { note }),
    schema: {
      type: field.type,
      description: field.description ?? "",
      include_in_list: fieldSet.isListed(definition),
      ...(field.type === "enum" && { values: [...(field.values ?? [])] }),
    },
  };
}
