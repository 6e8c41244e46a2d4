import fc from "fast-check";
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { toScript } from "../../../../dist/plugins/collectors/yaml/script.js";
import { testWith } from "../../../support/programs.js";
import { sandbox } from "../../../support/sandbox.js";
import { test } from "../../../support/test.js";

/** Each @ in the text is a placeholder for the value. */
const segments = (text, value = "") =>
  text
    .split(/(@)/)
    .map((part) => (part === "@" ? { kind: "value", text: value } : { kind: "text", text: part }));

function run(shell, cwd, text, value) {
  const script = toScript(segments(text, value));
  const options = { cwd, input: script.stdin, encoding: "utf8", maxBuffer: Infinity };
  const [program, ...args] = shell;
  return spawnSync(program, [...args, "-c", script.text], options).stdout;
}

/** Each prints the value between angle brackets. */
const QUOTINGS = {
  bare: "printf '<%s>' @",
  "in double quotes": `printf %s "<@>"`,
  "in single quotes": "printf %s '<@>'",
  "in a here-document": "cat <<EOF\n<@>\nEOF",
  "as an external program's argument": "env printf '<%s>' @",
  "in an assignment": `v=@; printf '<%s>' "$v"`,
  "in a substitution": `printf %s "$(printf %s '<@>')"`,
  "in backticks": "v=`printf %s '<@>'`; printf %s \"$v\"",
  "as a default": `: "\${unset:-"it's"}"; printf %s "<\${unset:-@}>"`,
  "after an apostrophe in double quotes": `: "it's"; printf '<%s>' @`,
  "after an apostrophe in a comment": "# it's @\nprintf '<%s>' @",
  "after an escaped apostrophe": ": \\' ${#HOME} a#b; printf %s '<@>'",
  "after a here-document with apostrophes": ": <<-'A' <<B\n\tit's\n\tA\n'@'\"\nB\nprintf %s '<@>'",
  "after arithmetic": ": $(( (1 << 2) + (3) ))\nprintf %s '<@>'",
  "in a case in a substitution": `printf %s "$(case a in a) printf %s '<@>';; esac)"`,
  "before a pipe": "printf %s '<@>' | cat",
  "in a here-document before a pipe": "cat <<EOF | cat\n<@>\nEOF",
  "in escaped backticks": "v=`printf %s '<@>'\\`:\\``; printf %s \"$v\"",
  "through echo": "echo -n '<'@'>'",
};

const FRAGMENTS = [
  ...["'", '"', "\\", "\n", " ", "\t", "*", "~", "#", "!", "%s", "-n", "\\c", "$HOME", "\u0001"],
  ...["$(touch ran)", "`touch ran`", "; touch ran;", "\nEOF\n", "}", ")", "{{ x }}", "\u0081"],
];
const anyValue = fc
  .array(fc.oneof(fc.constantFrom(...FRAGMENTS), fc.string({ unit: "binary", maxLength: 4 })))
  .map((parts) => parts.join("").replaceAll("\0", ""));

for (const shell of [["sh"], ["bash", "--norc", "--posix"]]) {
  testWith(shell[0])(`any value arrives unchanged and unexecuted in ${shell[0]}`, (t) => {
    const cwd = sandbox(t).write("work", { file: "" });
    const everything = Object.values(QUOTINGS).join("\nprintf '\\000'\n");
    const property = fc.property(anyValue, (value) => {
      const printed = run(shell, cwd, everything, value).split("\0");
      for (const [index, quoting] of Object.keys(QUOTINGS).entries()) {
        t.is(printed[index]?.replace(/\n$/, ""), `<${value}>`, quoting);
      }
    });
    fc.assert(property, { seed: 7, numRuns: 100, examples: [[""], [FRAGMENTS.join("")]] });
    t.deepEqual(readdirSync(cwd), ["file"]);
  });
}

test("a value far past the limit of an argument passes through a pipe", (t) => {
  t.is(run(["sh"], "/", "echo @ | wc -c", "x'".repeat(500_000)).trim(), "1000001");
});

test("echo leaves backslashes alone, and takes only the author's options", (t) => {
  t.is(run(["sh"], "/", "IFS=:; echo @ b", String.raw`a\n`), "a\\n b\n");
  t.is(run(["sh"], "/", String.raw`echo -n; echo -n a; echo -e 'b\tc'`), "ab\tc\n");
  t.is(run(["sh"], "/", "echo @; echo -n @", "-n"), "-n\n-n");
  t.is(run(["sh"], "/", "echo @ b", "-e"), "-e b\n");
});

test("a value is refused where it could not stay data", (t) => {
  const refusals = {
    "echo $(( @ + 1 ))": /in \$\(\(…\)\)/,
    'echo "$(( $(echo @) ))"': /in \$\(\(…\)\)/,
    "cat <<'EOF'\n@\nEOF": /quoted here-document; write <<EOF/,
    "cat <<\\EOF\n@\nEOF": /quoted here-document/,
    "cat <<@\n": /delimiter/,
    "echo \\@": /straight after \\/,
    "[[ @ -gt 1 ]]": /bash's arithmetic/,
    "(( @ ))": /bash's arithmetic/,
    "for ((i = @; ; )); do :; done": /bash's arithmetic/,
    "echo ${a[@]}": /bash's arithmetic/,
    "echo ${a:@}": /bash's arithmetic/,
    'echo "$@"': /straight after \$/,
  };
  for (const [text, message] of Object.entries(refusals)) {
    t.throws(() => toScript(segments(text)), { message }, text);
  }
  t.throws(() => toScript(segments("echo @", "a\0b")), { message: /NUL/ });
  t.is(run(["sh"], "/", String.raw`printf %s \$@ \\@ '$@\@'`, "v"), String.raw`$v\v$v\v`);
});
