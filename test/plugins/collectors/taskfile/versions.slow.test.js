import { testWith } from "../../../support/programs.js";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";
import { field, metadata, taskfile, values } from "./support.js";

const withTask = testWith("task");

test("a Task that is too old is named by the field and by doctor", async (t) => {
  const box = sandbox(t);
  box.program(
    "task",
    `case $1 in
      --version) echo "Task version: v3.26.0";;
      --help) echo "Runs a Taskfile";;
      *) echo "unknown flag: --force-all" >&2; exit 2;;
    esac`,
  );
  const message = /need Task 3\.37 or later, and this is 3\.26\.0/;
  const files = { "Taskfile.yml": taskfile({ a: field("echo 1", { status: ["true"] }) }) };
  t.regex((await metadata(files, { sandbox: box })).data.a.error, message);
  t.regex((await box.cli(["doctor"])).stdout.replace(/\s+/g, " "), message);
});

withTask(
  "a nested task --force skips nothing, unless the field's task had to be forced",
  async (t) => {
    const files = {
      "Taskfile.yml": taskfile({
        plain: field("task --silent --force --taskfile other.yml outer"),
        forced: field("task --silent --force --taskfile other.yml outer", { status: ["true"] }),
        remedied: field("TASK_X_GENTLE_FORCE=0 task --silent --force --taskfile other.yml outer", {
          status: ["true"],
        }),
      }),
      "other.yml": taskfile({
        outer: { deps: ["inner"] },
        inner: { cmds: ["echo ran"], status: ["true"] },
      }),
    };
    t.deepEqual(await values(files), { plain: "ran", forced: null, remedied: "ran" });
  },
);

withTask("excludes with ns:* hides that namespace and nothing else", async (t) => {
  const one = field("echo 1");
  const files = {
    "Taskfile.yml": taskfile({}, { includes: { a: { taskfile: "a.yml", excludes: ["ns:*"] } } }),
    "a.yml": taskfile({ ns: one, "ns:own": one, "nsx:kept": one }, { includes: { ns: "b.yml" } }),
    "b.yml": taskfile({ deep: one }),
  };
  t.deepEqual(await values(files), { "a:ns": 1, "a:nsx:kept": 1 });
});

withTask("Task does not inherit the variables for grouped output", async (t) => {
  const env = {
    TASK_OUTPUT_GROUP_BEGIN: "begin",
    TASK_OUTPUT_GROUP_END: "end",
    TASK_OUTPUT_GROUP_ERROR_ONLY: "true",
  };
  const files = { "Taskfile.yml": taskfile({ a: field("env | grep TASK_OUTPUT_ || echo none") }) };
  t.deepEqual(await values(files, { env }), { a: "none" });
});

withTask("a task's timeout replaces timeouts.field", async (t) => {
  const files = {
    "Taskfile.yml": taskfile({ a: field("sleep 3; echo 1", { meta: { timeout: 60 } }) }),
  };
  const config = { timeouts: { field: 2, collection: 60 } };
  t.deepEqual(await values(files, { config }), { a: 1 });
});
