import fc from "fast-check";
import { outputOf, parseOutput } from "fleetmeta/plugin";
import { Environment } from "../../../dist/core/base/environment.js";
import { test } from "../../support/test.js";

const redactorFor = (variables) => {
  const environment = new Environment({ HOME: "/home/me", ...variables }, "/");
  return (text) => environment.redact(text);
};
const redact = redactorFor({});

/** Keys are put together here, so that no scanner takes this file for a leak. */
const BODY = "madeUp0123456789madeUp0123456789madeUp01";
const COMMIT = "4dc444b0f1e2d3c4b5a69788796a5b4c3d2e1f00";

test("a variable whose name marks a secret is hidden wherever its value appears", (t) => {
  const names = `GH_TOKEN OPENAI_API_KEY STRIPE_KEY CLIENT_SECRET DB_PASSWORD PGPASSWORD MYSQL_PWD
    SMTP_PASS SECRET_KEY_BASE AWS_BEARER_TOKEN_BEDROCK API_KEY_2 npm_config__authToken
    OPENAI_KEY_2 STRIPE_KEY_LIVE ENCRYPTION_KEY_V2 API_KEYS MASTERKEY`;
  for (const name of names.split(/\s+/)) {
    t.is(redactorFor({ [name]: "made-up-1" })("a xmade-up-1x"), "a x[secret]x", name);
  }
  const nested = redactorFor({ A_KEY: "made-up-1", B_KEY: "made-up-1-longer\n" });
  t.is(nested("made-up-1-longer"), "[secret]");
  t.is(redactorFor({ AWS_SECRET_ACCESS_KEY: `/Kq/${BODY}` })(`/Kq/${BODY}`), "[secret]");
});

test("a path, a word, a short value or an identifier in a variable is no secret", (t) => {
  const variables = {
    PWD: "made-up-folder",
    SSH_KEY: "/home/me/.ssh/id_ed25519",
    GOOGLE_APPLICATION_CREDENTIALS: "keys/service.json",
    POSTGRES_PASSWORD: "postgres",
    USE_TOKEN: "true",
    CACHE_KEY: COMMIT,
    SONAR_PROJECT_KEY: "my-service",
    GIT_CONFIG_KEY_0: "safe.directory",
    TOKEN_FILE: "some-token-file",
    MAX_TOKENS: "100000000",
    TOKEN_LIMIT: "20000000",
    MONKEY: "made-up-monkey",
  };
  for (const value of Object.values(variables)) t.is(redactorFor(variables)(value), value);
});

test("well-known keys are hidden", (t) => {
  const prefixes = "ghp_ github_pat_ glpat- sk- sk-proj- sk-ant-api03- xoxb-1 npm_ sk_live_ AIza";
  const keys = [
    ...prefixes.split(" ").map((prefix) => prefix + BODY),
    `AKIA${"MADEUP01".repeat(2)}`,
    `eyJ${BODY}.eyJ${BODY}.${BODY}`,
    ["-----BEGIN RSA PRIVATE", `KEY-----\n${BODY}\n-----END RSA PRIVATE`, "KEY-----"].join(" "),
  ];
  for (const key of keys) {
    t.is(redact(key), "[secret]");
    t.is(redact(`use "${key}" now`), 'use "[secret]" now');
  }
});

test("credentials are cut from a URL of any scheme", (t) => {
  const cases = {
    "https://made-up@example.com/a": "https://example.com/a",
    "psql postgres://admin:made-up@db/app": "psql postgres://db/app",
    "redis://:made-up@cache:6379": "redis://cache:6379",
    "mongodb+srv://u:made@up@host/a@b": "mongodb+srv://host/a@b",
    "amqp://u:made/up@host": "amqp://host",
  };
  for (const [text, expected] of Object.entries(cases)) t.is(redact(text), expected);
});

const COMMANDS = [
  "DB_PASSWORD=§ npm start",
  "export API_KEY='§ §'; run",
  'docker run --env=CLIENT_SECRET="§" app',
  "deploy --token § --force",
  "deploy --api-key=§",
  "curl 'https://example.com/?a=1&access_token=§&b=2'",
  "curl -H 'Authorization: Bearer §' -H \"X-Api-Key: §\" x",
  `curl -d '{"password": "§", "apiKey":"§"}'`,
  "curl -s -u admin:§ x",
  "mysql -u root -p§ app",
  "sshpass -p § ssh -p 2222 box",
];

test("a value that a name or a flag marks is hidden, and the rest of the command stays", (t) => {
  for (const command of COMMANDS) {
    const expected = command.replace("§ §", "§").replaceAll("§", "[secret]");
    t.is(redact(command.replaceAll("§", "made-up-1")), expected);
  }
  t.is(redact("PGPASSWORD=hunter psql"), "PGPASSWORD=[secret] psql");
  t.is(redact("curl -H 'Cookie: sid=a1; b=c2' x; rm y"), "curl -H 'Cookie: [secret]' x; rm y");
});

test("ordinary text stays as it is", (t) => {
  const texts = [
    COMMIT,
    `commit=${COMMIT} cache_key=${COMMIT}`,
    "2026-01-01T09:00:00.000Z",
    "/home/me/app/src/token.ts:12: error",
    "sk-JIRA-123-fix-the-login-form-for-long-names",
    "task-0123456789abcdef0123456789abcdef",
    "ssh://git@example.com/a.git git@example.com:a/b.git",
    "http://localhost:3000/@me https://example.com/a@b docker://alpine:3@sha256:abc",
    "https://example.com?to=me@example.org https://example.com#at=1:30,me@example.org",
    "tests_pass=12/14 first_pass=0.95 all_pass=passed TOKEN_BUDGET=200000",
    "Add a --token flag; secret: re-add rotation",
    "GITHUB_TOKEN: not set. Set GITHUB_TOKEN=… or token_env: MY_TOKEN",
    "USE_TOKEN=true SORT_KEY=created_at max_tokens=100000 pass=12 key=a-b",
    'TOKEN=$GH_TOKEN A_KEY="${KEY}" B_KEY=$(cat key) C_KEY="$(cat key)" --token <token>',
    "SSH_KEY=~/.ssh/id_rsa --password-file secrets/db-1 --password-stdin registry-1",
    "mkdir -p build; mysql -p app; docker run -u 1000:1000 -p 80:80 app",
  ];
  for (const text of texts) t.is(redact(text), text);
});

test("redacting twice changes nothing more, and a log's JSON stays JSON", (t) => {
  const secret = fc.stringMatching(/^[A-Z]\d[\w.+-]{8,20}$/);
  const property = fc.property(fc.constantFrom(...COMMANDS), secret, (command, value) => {
    const text = command.replaceAll("§", value);
    t.is(redact(redact(text)), redact(text));
    const line = redact(JSON.stringify({ text, empty: "A_TOKEN=", next: "kept" }));
    t.deepEqual(JSON.parse(line), { text: redact(text), empty: "A_TOKEN=", next: "kept" });
    t.false(line.includes(value));
  });
  fc.assert(property, { seed: 1 });
});

test("an error that shortens a command's output holds no part of a secret", (t) => {
  const secret = `Zq${BODY}`;
  const hide = redactorFor({ A_KEY: secret });
  for (let length = 0; length < 320; length += 7) {
    const text = `${"a ".repeat(length).slice(0, length)} ${secret} end`;
    const failures = [
      () => outputOf({ stdout: "", stderr: text, exitCode: 1 }),
      () => parseOutput(text, "number"),
    ];
    for (const fail of failures) t.notRegex(hide(t.throws(fail).message), /Zq/);
  }
});
