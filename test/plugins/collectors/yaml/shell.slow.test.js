// A command gives the right value or an error, whatever the shell would have let pass.
import { symlinkSync } from "node:fs";
import { collectMetadata } from "fleetmeta/testing";
import { configure } from "../../../support/configure.js";
import { findProgram, testWith } from "../../../support/programs.js";
import { sandbox } from "../../../support/sandbox.js";
import { startSshd } from "../../../support/sshd.js";
import { test } from "../../../support/test.js";

const FILES = { a: "one\ntwo\n" };
/** Fails as git does in a damaged repository. */
const BROKEN = "git --git-dir=nowhere ls-files";
const GIT_FAILED = /^git failed with exit 128: fatal: not a git repository: 'nowhere'; if that is/;

const HIDDEN_FAILURES = [
  [`${BROKEN} | wc -l`, GIT_FAILED],
  [`${BROKEN} | sort | grep -q . && echo true || echo false`, GIT_FAILED],
  [`test -z "$(${BROKEN})" && echo clean || echo dirty`, GIT_FAILED],
  [`n=$(${BROKEN} | wc -l); echo $n`, GIT_FAILED],
  [`n=\`${BROKEN}\`; echo "$n"`, GIT_FAILED],
  [`if ${BROKEN}; then echo true; else echo false; fi`, GIT_FAILED],
  [`{ ${BROKEN} | wc -l; } 2>/dev/null`, /^git failed with exit 128;/],
  [`${BROKEN} 2>/dev/null | wc -l`, /^git failed with exit 128;/],
  [`${BROKEN}\necho done`, GIT_FAILED],
  ["cd missing; ls | wc -l", /^cd failed with exit/],
  ["cat missing | wc -l", /^cat failed with exit 1: cat: missing/],
  ["grep x missing | wc -l", /^grep failed with exit 2/],
  ["yes | xargs -n 1000 echo | cat missing | wc -l", /^cat failed with exit 1/],
  ["false | wc -l", /^false failed with exit 1;/],
  ["no-such-program >&2 && echo true || echo false", /^no-such-program failed with exit 127/],
];

const EXPECTED_ENDINGS = [
  ["yes | head -1", "y"],
  ["yes | xargs -n 1000 echo | head -c 1", "y"],
  ["trap '' PIPE; yes | cat | head -1", "y"],
  ["grep -c x a; echo", "0"],
  ["f() { cat <<EOF\na\nEOF\n return 1; }; f; x=b; echo $x", "a\nb"],
  ["grep x a | wc -l", "0"],
  ["echo a | xargs grep -l x | wc -l", "0"],
  ["diff a /dev/null | grep -c '^<'", "2"],
  ["for f in a b; do [ -f $f ] && echo $f; done | wc -l", "1"],
  ["ls *.md 2>/dev/null | wc -l", "0"],
  [`{ ${BROKEN} || true; } | wc -l`, "0"],
  [`n=$(${BROKEN}) || n=none; echo $n`, "none"],
  [`n=$(${BROKEN}); echo $?`, "128"],
  [`${BROKEN} >/dev/null 2>&1 && echo true || echo false`, "false"],
  ['echo "[$(git config no.such)$(command -v nothing)]"', "[]"],
  ["false && echo true || echo false", "false"],
  ["! echo a | grep -q b && echo 'a | b' # c | d", "a | b"],
  ["case b in a|b) cat a |\n  tail -1;; esac", "two"],
];

const BASH = [
  ["#!/bin/bash\nif [[ -f a ]]; then echo true; else echo false; fi", "true"],
  ['#!/usr/bin/env bash\nprintf %s ${0:+named}; [ -n "$(help)" ]', "named"],
  ["#!/bin/sh\n[[ -f a ]] && echo true || echo false", "true"],
  ["false &>/dev/null && echo true || echo false", "false"],
  ["[ a == a ] && echo true || echo false", "true"],
  ["((2 > 1)) && echo true || echo false", "true"],
  ["echo {1..3}", "1 2 3"],
  ["echo $'a\\tb'", "a\tb"],
  ["set -o pipefail; wc -l < <(cat a)", "2"],
  ['echo "$(<a)"', "one\ntwo"],
  ["false | true; echo ${PIPESTATUS[0]}", "1"],
];

const timeouts = { field: 60, collection: 120 };
const dataOf = (cases) => Object.fromEntries(cases.map(([cmd], index) => [`f${index}`, { cmd }]));

function check(t, cases, { data }) {
  for (const [index, [cmd, expected]] of cases.entries()) {
    const { value, error } = data[`f${index}`];
    if (typeof expected === "string") t.deepEqual([value, error], [expected, undefined], cmd);
    else t.regex(error ?? `no error, but ${value}`, expected, cmd);
  }
}

const collect = (cases) =>
  collectMetadata("yaml", { config: { data: dataOf(cases), timeouts }, files: FILES });

test("a failure that the shell would hide is the field's error", async (t) => {
  check(t, HIDDEN_FAILURES, await collect(HIDDEN_FAILURES));
});

test("no match, a reader that stops early and a handled failure still give the value", async (t) => {
  check(t, EXPECTED_ENDINGS, await collect(EXPECTED_ENDINGS));
});

test("a command that is written for bash runs in bash", async (t) => {
  const cases = [
    ...BASH,
    ["echo $'\\t{{ f2 }}\\t.'", "true\t."],
    [`#!/bin/bash\n${BROKEN} | wc -l`, GIT_FAILED],
    ["#!/bin/bash -e\nfalse\necho went on", /^exit 1$/],
  ];
  check(t, cases, await collect(cases));
});

test("without bash such a command is an error, and the others are checked as ever", async (t) => {
  const box = sandbox(t);
  const PATH = box.write("bin", {});
  for (const name of ["git", "wc"]) symlinkSync(findProgram(name), box.path("bin", name));
  const cases = [
    ...BASH.map(([cmd]) => [cmd, /written for bash, which the workspace's machine lacks/]),
    HIDDEN_FAILURES[0],
    ["echo a | wc -l", "1"],
  ];
  configure(box, { workspaces: [box.write("app", FILES)], data: dataOf(cases), timeouts });
  check(t, cases, await (await box.host({ env: { PATH } })).getMetadata("app"));
});

test("a #! line that names no shell is refused", async (t) => {
  const message = /f0\.cmd: #! must name a shell; start python3 from the command/;
  await t.throwsAsync(collect([["#!/usr/bin/env python3\nprint(1)"]]), { message });
});

testWith("sshd", "ssh")("the same holds over SSH", async (t) => {
  const box = sandbox(t);
  const sshd = await startSshd(t, box);
  box.write("app", FILES);
  const cases = [...HIDDEN_FAILURES, ...EXPECTED_ENDINGS, ...BASH];
  configure(box, { workspaces: [sshd.entry("app")], data: dataOf(cases), timeouts });
  check(t, cases, await (await box.host()).getMetadata("box:app"));
});
