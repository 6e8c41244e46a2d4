import { existsSync } from "node:fs";
import { stringify } from "yaml";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

test("an edit made while a field waits for its variable does not change what runs", async (t) => {
  const box = sandbox(t);
  const file = (cmd) =>
    stringify({
      variables: {
        edit: { cmd: "cp unapproved .fleetmeta.yaml" },
        later: { cmd: `${cmd} {{ edit }}` },
      },
      data: { word: { cmd: `${cmd} {{ later }}` } },
    });
  box.write("app", { ".fleetmeta.yaml": file("echo approved"), unapproved: file("touch ran") });
  t.like(await box.cli(["trust", "--yes"], { cwd: "app" }), { exitCode: 0 });
  const host = await box.host({ paths: ["app"] });
  t.is((await host.getMetadata("app")).data.word.value, "approved approved");
  t.regex((await host.getMetadata("app")).data.word.error, /not trusted/);
  t.false(existsSync(box.path("app/ran")));
});

test("a field's timeout also covers a variable that it shares with a quicker field", async (t) => {
  const data = {
    hasty: { cmd: "echo {{ slow }}", timeout: "100ms" },
    patient: { cmd: "echo {{ slow }}", timeout: 60 },
  };
  const variables = { slow: { cmd: "sleep 3; echo done" } };
  const config = { variables, data, timeouts: { field: 2, collection: 60 } };
  const box = sandbox(t);
  const host = await box.host({ paths: [box.write("app", { a: "" })], config });
  const { hasty, patient } = (await host.getMetadata("app")).data;
  t.regex(hasty.error, /^timed out after 100 ms/);
  t.is(patient.value, "done");
});
