import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync, rmSync, utimesSync } from "node:fs";
import { dirname } from "node:path";
import { cloned } from "../../../support/git.js";
import { testWith } from "../../../support/programs.js";
import { test } from "../../../support/test.js";

const withLfs = testWith("git-lfs");
const NEW_GIT = process.env.FLEETMETA_TEST_NEW_GIT;
const GITS = { "the system's git": undefined, ...(NEW_GIT && { "a newer git": NEW_GIT }) };

const FILTER = { "filter.x.clean": "tell" };
const ATTRIBUTES = "*.txt filter=x diff=x merge=x\n";
const LFS_ATTRIBUTES = "*.txt filter=lfs\n";
const EXTENSION = { "lfs.extension.e.clean": "tell", "lfs.extension.e.priority": "0" };

/** A clone with a branch to compare with the base. Its program `tell` records that it ran. */
function setUp(t, git) {
  const box = cloned(t);
  if (git) box.env.PATH = `${dirname(git)}:${box.env.PATH}`;
  box.program("tell", `touch '${box.path("ran")}'; cat`);
  box.git("app", "branch", "feat");
  box.commit("app", { "b.txt": "base\n" });
  box.git("app", "push");
  box.git("app", "switch", "feat");
  box.commit("app", { "b.txt": "feature\n" });

  const set = (settings, folder = "app", ...scope) => {
    for (const entry of Object.entries(settings)) box.git(folder, "config", ...scope, ...entry);
  };
  const sh = (script) =>
    execFileSync("sh", ["-ec", script], { cwd: box.dir, env: box.env, stdio: "pipe" });
  /** Adds a submodule whose own configuration has these settings. */
  const submodule = (settings, parent = "app", attributes = ATTRIBUTES) => {
    box.git(
      parent,
      "-c",
      "protocol.file.allow=always",
      "submodule",
      "add",
      box.path("seed"),
      "lib",
    );
    box.write(`${parent}/lib`, { ".gitattributes": attributes });
    set(settings, `${parent}/lib`);
  };
  const ran = () => existsSync(box.path("ran"));
  /** Gives every file a new time, so that git must look at its content. */
  const touchAll = () => {
    sh("find . -name '*.txt' -exec touch -t 200101010000 {} +");
    rmSync(box.path("ran"), { force: true });
  };
  return { ...box, set, sh, submodule, ran, touchAll };
}

/** Settings through which git can start a program. */
const SETTINGS = {
  "a clean filter": FILTER,
  "a process filter": { "filter.x.process": "tell </dev/null" },
  "a smudge filter": { "filter.x.smudge": "tell" },
  "diff drivers": { "diff.x.textconv": "tell", "diff.x.command": "tell", "diff.external": "tell" },
  "a merge driver": { "merge.x.driver": "tell", "merge.default": "x" },
  "a file system monitor": { "core.fsmonitor": "tell" },
  "a hook in the configuration": { "hook.x.command": "tell", "hook.x.event": "post-index-change" },
  "a hook named after its event": {
    "hook.post-index-change.command": "tell",
    "hook.post-index-change.event": "post-index-change",
  },
  "a hook with an odd name": { "hook.a=b.command": "tell", "hook.a=b.event": "post-index-change" },
  pagers: {
    "core.pager": "tell",
    "pager.status": "tell",
    "pager.log": "tell",
    "pager.config": "tell",
  },
  aliases: { "alias.status": "!tell", "alias.rev-list": "!tell", "alias.config": "!tell" },
  "trace targets": { "trace2.normalTarget": "RAN", "trace2.eventTarget": "RAN" },
};

/** Other arrangements. Each also gets {@link ATTRIBUTES}. */
const ARRANGEMENTS = {
  "a hook file": (box) =>
    box.sh("mkdir -p app/.git/hooks; cp bin/tell app/.git/hooks/post-index-change"),
  "an included file": (box) => {
    box.set(FILTER, "app", "--file=.git/more");
    box.set({ "include.path": "more" });
  },
  "a conditional include": (box) => {
    box.set(FILTER, "app", "--file=.git/more");
    box.set({ "includeIf.onbranch:feat.path": "more" });
  },
  "a worktree's configuration": (box) => {
    box.set({ "extensions.worktreeConfig": "true" });
    box.set(FILTER, "app", "--worktree");
  },
  "an override of the user's filter": (box) => {
    box.set({ "filter.x.clean": "cat" }, "app", "--global");
    box.set(FILTER);
  },
  "a filter whose name is not UTF-8": (box) => {
    appendFileSync(box.path("app/.git/config"), '[filter "é"]\nclean = tell\n', "latin1");
    appendFileSync(box.path("app/.gitattributes"), "*.txt filter=é\n", "latin1");
  },
  "a command for an alternate's refs": (box) => {
    box.write("app/.git/objects/info", { alternates: box.path("seed/.git/objects") });
    box.set({ "core.alternateRefsCommand": "tell" });
  },
  "a signature check": (box) => {
    const signature = "gpgsig -----BEGIN PGP SIGNATURE-----\\n x\\n -----END PGP SIGNATURE-----";
    box.sh(`cd app; git reset --hard $(git cat-file commit main |
      awk '{ print } /^committer/ { print "${signature}" }' | git hash-object -w -t commit --stdin)
      git update-ref refs/remotes/origin/main HEAD; rm .git/logs/refs/heads/feat`);
    box.set({ "log.showSignature": "true", "gpg.program": "tell", "format.pretty": "%G?" });
  },
  "a fetch of a missing object": (box) => {
    box.sh("cd app; rm -f .git/objects/$(git rev-parse HEAD:b.txt | sed 's,..,&/,')");
    box.set({
      "remote.origin.promisor": "true",
      "remote.origin.uploadpack": "tell </dev/null; false",
      "core.sshCommand": "tell",
      "core.askPass": "tell",
      "credential.helper": "!tell",
      "protocol.allow": "always",
    });
  },
  "a submodule's filter and monitor": (box) =>
    box.submodule({ ...FILTER, "core.fsmonitor": "tell" }),
  "a nested submodule": (box) => {
    box.submodule({});
    box.submodule(FILTER, "app/lib");
  },
  "a submodule without .gitmodules": (box) => {
    box.submodule(FILTER);
    rmSync(box.path("app/.gitmodules"));
  },
  "a submodule with an unrelated bare setting": (box) => {
    box.submodule({ ...FILTER, "other.bare": "true" });
  },
  "a submodule whose path is not UTF-8": (box) => {
    box.submodule(FILTER);
    box.sh(`cd app; git mv lib "$(printf 'lib\\351')"`);
  },
  "a submodule whose HEAD is a dangling link": (box) => {
    box.submodule({});
    box.sh("rm -rf app/lib; git clone seed app/lib; cp app/.gitattributes app/lib");
    box.sh("cd app/lib; git pack-refs --all; ln -sf refs/heads/main .git/HEAD");
    box.set(FILTER, "app/lib");
  },
  "a submodule in a working tree elsewhere": (box) => {
    box.submodule({});
    box.sh(
      "mkdir moved; git clone seed moved/lib; cp app/.git[am]* moved; cp app/.gita* moved/lib",
    );
    box.set(FILTER, "moved/lib");
    box.set({ "core.worktree": box.path("moved") });
  },
};

/** Arrangements for a user who has run `git lfs install`. */
const LFS_ARRANGEMENTS = {
  "an LFS extension": (box) => box.set(EXTENSION),
  "an LFS extension beside a local install": (box) => {
    box.git("app", "lfs", "install", "--local");
    box.set(EXTENSION);
  },
  "an LFS extension inside another value": (box) =>
    box.set({ "a.b": "c\nlfs.extension.e.clean=tell\nlfs.extension.e.priority=0" }),
  "an LFS extension in .lfsconfig": (box) => box.set(EXTENSION, "app", "--file=.lfsconfig"),
  "an LFS extension in a submodule": (box) => box.submodule(EXTENSION, "app", LFS_ATTRIBUTES),
  "an LFS transfer agent": (box) =>
    box.set({ "lfs.customtransfer.x.path": "tell", "lfs.standalonetransferagent": "x" }),
  "a changed LFS filter": (box) =>
    box.set({ "filter.lfs.process": "tell </dev/null; git-lfs filter-process" }),
};

async function nothingRuns(t, box) {
  box.touchAll();
  const host = await box.host({ paths: ["app"], config: { plugins: { "github-pr": false } } });
  const { data } = await host.getMetadata("app");
  t.is(data.git_branch.value, "feat");
  t.not(data.git_dirty.value, false);
  t.false(box.ran());
}

for (const [version, git] of Object.entries(GITS)) {
  const title = (what) => `${version} starts no untrusted program through ${what}`;

  for (const [what, settings] of Object.entries(SETTINGS)) {
    test(title(what), async (t) => {
      const box = setUp(t, git);
      box.write("app", { ".gitattributes": ATTRIBUTES });
      for (const [key, value] of Object.entries(settings)) {
        box.set({ [key]: value.replace("RAN", box.path("ran")) });
      }
      await nothingRuns(t, box);
    });
  }

  for (const [what, arrange] of Object.entries(ARRANGEMENTS)) {
    test(title(what), async (t) => {
      const box = setUp(t, git);
      box.write("app", { ".gitattributes": ATTRIBUTES });
      arrange(box);
      await nothingRuns(t, box);
    });
  }

  for (const [what, arrange] of Object.entries(LFS_ARRANGEMENTS)) {
    withLfs(title(what), async (t) => {
      const box = setUp(t, git);
      box.git("app", "lfs", "install", "--skip-repo");
      box.write("app", { ".gitattributes": LFS_ATTRIBUTES });
      arrange(box);
      await nothingRuns(t, box);
    });
  }

  withLfs(`${version} runs a stock local LFS filter, unless it is extended`, async (t) => {
    const box = setUp(t, git);
    box.git("app", "lfs", "install", "--local");
    box.commit("app", { ".gitattributes": "*.bin filter=lfs\n", "big.bin": "data\n" });
    utimesSync(box.path("app/big.bin"), 1, 1);
    await box.expect("app", { dirty: false, modified: 0 });

    box.set(EXTENSION);
    t.regex((await box.read("app", ["dirty"])).dirty.error, /--trust/);
    t.false(box.ran());
    await box.read("app", ["dirty"], { trust: true });
    t.true(box.ran());
  });
}
