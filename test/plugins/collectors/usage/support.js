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

/** A plugin's host whose stores keep their text in `documents`, and note each key that they `read`. */
export function hostInMemory() {
  const [documents, read] = [new Map(), []];
  const store = ({ folder }) => ({
    read(key) {
      read.push(`${folder}/${key}`);
      return JSON.parse(documents.get(`${folder}/${key}`) ?? "null") ?? undefined;
    },
    write: async (key, value) => void documents.set(`${folder}/${key}`, JSON.stringify(value)),
    remove: (key) => documents.delete(`${folder}/${key}`),
  });
  return { version: "1", store, documents, read };
}
