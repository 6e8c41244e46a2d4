import { rmSync } from "node:fs";
import { sandbox } from "../../support/sandbox.js";
import { test } from "../../support/test.js";

/** A plugin whose `notes` field joins the `note` files of the workspaces that share a `team` file's word. */
function teams(counts, caching = { watch: true }) {
  const collect = (workspace) => {
    const readAll = ({ members }) => {
      counts.surveys++;
      return Promise.all(members.map((member) => member.field("note")));
    };
    const read = (name) => async () => (await workspace.readFile(name))?.trim();
    return {
      note: { type: "string", watch: true, read: read("note") },
      team: { type: "json", watch: true, read: async () => (await read("team")())?.split(" ") },
      notes: {
        type: "json",
        ...caching,
        read: () =>
          workspace.withPeers(
            (peers) => peers.share("notes", () => readAll(peers), { watch: true }),
            {
              by: { field: "team" },
            },
          ),
      },
    };
  };
  return {
    apiVersion: 1,
    name: "teams",
    setup: () => ({ collectors: [{ watch: true, collect }] }),
  };
}

async function notesOf(host) {
  const { agents } = await host.listAgents({ fields: ["notes"] });
  return Object.fromEntries(agents.map(({ name, metadata }) => [name, metadata.notes.join("")]));
}

for (const caching of [{ watch: true }, { ttl: "1h" }]) {
  test(`peers share a value, and a field with ${Object.keys(caching)} follows them`, async (t) => {
    const box = sandbox(t);
    const members = { a: "red", b: "red blue", c: "blue", d: "green" };
    for (const [name, team] of Object.entries(members))
      box.write(`all/${name}`, { team, note: name });
    const host = await box.host({ paths: ["all/*"], plugins: [teams({}, caching)] });
    t.deepEqual(await notesOf(host), { a: "abc", b: "abc", c: "abc", d: "d" });

    box.write("all/c", { note: "C" });
    t.like(await notesOf(host), { a: "abC" });
    box.write("all/e", { team: "green", note: "e" });
    rmSync(box.path("all/b"), { recursive: true });
    t.deepEqual(await notesOf(host), { a: "a", c: "C", d: "de", e: "de" });
  });
}

test("a large group is read once for all its members, and still sees one edit", async (t) => {
  const box = sandbox(t);
  for (let index = 0; index < 150; index++) box.write(`all/w${index}`, { team: "red", note: "." });
  const counts = { surveys: 0 };
  const host = await box.host({ paths: ["all/*"], plugins: [teams(counts)] });
  // The first list of so many is answered without watches, and the second sets them up.
  await notesOf(host);
  await notesOf(host);
  t.is((await notesOf(host)).w0, ".".repeat(150));
  t.is(counts.surveys, 2);

  box.write("all/w149", { note: "!" });
  t.is((await notesOf(host)).w0, `${".".repeat(149)}!`);
  t.is(counts.surveys, 3);
});

test("with compare, a field is read again only if its own answer differs", async (t) => {
  const box = sandbox(t);
  for (const name of ["a", "b", "c"]) box.write(`all/${name}`, { team: "red", note: name });
  const reads = [];
  const nextNote = (workspace) => async (peers) => {
    const notes = await Promise.all(peers.members.map((member) => member.readFile("note")));
    const note = notes[peers.members.findIndex(({ id }) => id === workspace.id) + 1] ?? "";
    if (note === "broken") throw new Error(note);
    return note;
  };
  const collect = (workspace) => ({
    team: { type: "string", watch: true, read: () => workspace.readFile("team") },
    next: {
      type: "string",
      watch: true,
      read() {
        reads.push(workspace.name);
        return workspace.withPeers(nextNote(workspace), { by: { field: "team" }, compare: true });
      },
    },
  });
  const setup = () => ({ collectors: [{ watch: true, collect }] });
  const host = await box.host({ paths: ["all/*"], plugins: [{ apiVersion: 1, name: "n", setup }] });
  async function after(name, files) {
    box.write(`all/${name}`, files);
    const { agents } = await host.listAgents({ fields: ["next"] });
    const values = agents.map(({ metadata, errors }) => errors?.next ?? metadata.next);
    return [values.join(), reads.splice(0).sort().join()];
  }

  t.deepEqual(await after("a", {}), ["b,c,", "a,b,c"]);
  t.deepEqual(await after("a", { note: "A" }), ["b,c,", ""]);
  t.deepEqual(await after("c", { note: "C" }), ["b,C,", "b"]);
  t.deepEqual(await after("c", { note: "broken" }), ["b,broken,", "b"]);
  t.deepEqual((await after("c", { note: "c" }))[0], "b,c,");
  t.deepEqual((await after("d", { team: "red", note: "d" }))[0], "b,c,d,");
});
