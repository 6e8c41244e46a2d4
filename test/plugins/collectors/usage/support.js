import { send, served } from "../../../support/doors.js";
import { sandbox, valuesOf } from "../../../support/sandbox.js";

export const TOKEN_FIELDS = ["input", "output", "cache_read", "cache_write"].map(
  (kind) => `usage_${kind}_tokens`,
);

/** A repository `app`, and ways to ask a new host about it. */
export function scene(t) {
  const box = sandbox(t);
  const app = box.repository("app");
  const metadata = async (fields, name = "app", options = {}) =>
    (await box.host({ paths: ["app"], ...options })).getMetadata(name, { fields });
  const values = async (...args) => valuesOf(await metadata(...args));
  const tokens = async (...args) => (await values(["usage_tokens"], ...args)).usage_tokens;
  async function usage(query = "", options = { paths: ["app"] }) {
    const url = await served(t, box, options);
    return (await send(url, `/usage${query}`)).body;
  }
  return { box, app, metadata, values, tokens, usage };
}
