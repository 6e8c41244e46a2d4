import type { FieldReadings } from "../api/index.js";
import type { Collection } from "../collection/collections.js";
import { toAgent } from "../fleet/present.js";

/** The named fields of a collection, or all of them, each with its own error. */
export function toReadings(collection: Collection, names?: readonly string[]): FieldReadings {
  const { catalog, readings, problems, site } = collection;
  const { metadata: values, errors = {} } = toAgent(collection, [...readings.keys()]);
  if (!names) return { values, errors };

  // A field that is not on offer is none, unless whatever would have offered it has failed.
  const uncertain =
    site.spec.unavailable !== undefined ||
    catalog.offers.some((offer) => offer.failure ?? offer.problems.length > 0);
  const causes = uncertain ? problems.map(({ message }) => message).join("; ") : undefined;
  const errorOf = (name: string) => {
    const reading = readings.get(name);
    return reading ? reading.error && errors[name] : causes;
  };
  return { values, errors: byName(names, errorOf) };
}

export function withoutWorkspace(names: readonly string[] = ["*"]): FieldReadings {
  return { values: {}, errors: byName(names, () => "unknown, because no workspace was named") };
}

function byName(names: readonly string[], errorOf: (name: string) => string | undefined) {
  const errors = names.flatMap((name): [string, string][] => {
    const error = errorOf(name);
    return error ? [[name, error]] : [];
  });
  return Object.fromEntries(errors);
}
