import { definePlugin, type Extractor } from "fleetmeta/plugin";

/** A Mustache section puts its own name before those inside it, and these two are never fields. */
const FIELD = /^metadata(?:_errors)?\.(?!metadata(?:_errors)?(?:\.|$))([^.]+)/;

const extract: Extractor["extract"] = async ({ names, readFields }) => {
  const named = names.flatMap((name) => FIELD.exec(name)?.[1] ?? []);
  const all = names.includes("metadata");
  if (!all && named.length === 0) return undefined;
  const { values, errors } = await readFields(all ? undefined : named);
  // Mustache takes an empty map for true, so none must be absent.
  return { metadata: values, metadata_errors: Object.keys(errors).length > 0 ? errors : undefined };
};

export default definePlugin({
  apiVersion: 1,
  name: "metadata",
  description: "Template variables for the fields of the workspace",
  setup: () => ({ extractors: [{ layer: "metadata", extract }] }),
});
