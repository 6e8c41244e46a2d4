// Tells secrets by their names and shapes. Every value passes through here, so no pattern looks
// far ahead, and text with no hint of a secret costs one search.

export type Redactor = ReturnType<typeof createRedactor>;

/**
 * Removes the secrets among these variables, and what looks like one. It uses nothing from outside
 * itself, because its source is also copied into plugins that run inside agent programs.
 */
export function createRedactor(variables: Readonly<Record<string, string | undefined>>) {
  const REDACTED = "[secret]";

  /** A shorter string is too likely to appear in a value by chance. */
  const MIN_SECRET_LENGTH = 8;

  const anyOf = (words: string) => `(?:${words.trim().split(/\s+/).join("|")})`;

  const SECRET_WORD = anyOf(`
  TOKEN SECRET PASSWORD PASSWD PASSPHRASE CREDENTIALS? (?:API|ACCESS|PRIVATE|MASTER)_?KEYS? _PASS _PWD _PAT
`);
  /** Names that end in `KEY` and identify something, as `CACHE_KEY` does. */
  const IDENTIFIER = anyOf(`
  PUBLIC PUB CACHE PROJECT ISSUE TICKET SORT PRIMARY FOREIGN PARTITION OBJECT IDEMPOTENCY CONFIG
`);
  /** The last word of a name that is about a secret, as in `TOKEN_FILE`. */
  const ABOUT = anyOf(`
  FILE PATH DIR URL URI ENDPOINT ID ARN NAME TYPE ENV HELPER STORE CMD COMMAND AT
  LIMIT BUDGET COUNT TTL TIMEOUT
`);
  /** What tells one key from its siblings, as in `OPENAI_KEY_2`. */
  const VARIANT = anyOf(String.raw`_?V?\d+ _PROD _PRODUCTION _STAGING _DEV _TEST _LIVE _OLD _NEW`);
  const ENDS_AS_SECRET = new RegExp(`(?:${SECRET_WORD}|(?<!${IDENTIFIER})_KEY${VARIANT}?)$`);
  const HOLDS_SECRET_WORD = new RegExp(`${SECRET_WORD}_(?!(?:.*_)?${ABOUT}$)`);

  /** A word in the middle counts only in a variable's name, such as `API_KEY_PROD`. */
  function isSecretName(name: string): boolean {
    const words = name.replace(/^-+/, "").replace(/-|(?<=[a-z])(?=[A-Z])/g, "_");
    return ENDS_AS_SECRET.test(words.toUpperCase()) || HOLDS_SECRET_WORD.test(words);
  }

  /** Base64 can start with a slash too, so the first folder must look like one. */
  const PATH =
    /^(?:~|\.\.?|\/(?:[a-z]+|Users|Volumes|Library))\/|^[\w./-]+\.(?:pem|key|pub|crt|json|txt)$/;
  const WORD = /^(?:[A-Z]?[a-z]{1,12}|[A-Z]{1,12})[.,:]?$/;
  /** A switch, a result, a small number or ratio, a reference such as `$TOKEN`, or a placeholder. */
  const NO_VALUE =
    /^(?:true|false|yes|no|on|off|null|none|ok|passed|failed|skipped|\d{0,5}|\d{1,5}[./]\d{1,5}%?|\$[a-z_]\w*|\$?\{.*|\$|<.*|\*+|\.+|…)[.,]?$/i;

  /** Whether a variable's value is to be hidden wherever it appears, which a word like `postgres` must not be. */
  function isSecretVariable(name: string, value: string): boolean {
    return isSecretName(name) && !PATH.test(value) && !WORD.test(value);
  }

  const KEY_SHAPES = new RegExp(
    String.raw`(?<![A-Za-z0-9](?<!\\[nt]))` +
      anyOf(String.raw`
      (?:gh[pousr]|npm|hf|gsk|[sr]k_live|[sr]k_test|whsec|do[opr]_v1)_[A-Za-z0-9]{24,}
      github_pat_\w{22,}
      (?:sk|xai|gl(?:pat|rt|dt|ptt))-(?=[\w-]{0,100}[A-Za-z0-9]{16})(?=[\w-]{0,200}\d)[\w-]{20,}
      glpat-[\w-]{20,}
      (?:xox[abeprs]|xapp)-\d[\w-]{10,}
      pypi-AgE[\w-]{20,}
      (?:AKIA|ASIA)[A-Z0-9]{16}\b
      (?:AIza|ya29\.)[\w-]{30,}
      eyJ[\w-]{8,500}\.eyJ[\w-]+\.[\w-]*
      (?<=hooks\.slack\.com/services/)[\w/]+
      -----BEGIN[A-Z\x20]{1,20}PRIVATE\x20KEY[^"]*?(?:-----END[A-Z\x20]+-----|(?=")|$)
    `),
    "g",
  );

  /** On the web a user's name alone may be a token. Elsewhere it is `git@`, so a password must follow. */
  const URL_CREDENTIALS =
    /(?<=\w:\/\/)(?:[^\s/?#@:"[]{0,256}:(?!\d+[/?#])[^\s"@]{1,512}|(?<=https?:\/\/)[^\s/?#@"]{1,512})(?:@[^\s/@"',]{1,64}(?=@))*@(?!sha256:)/gi;

  /** What comes before a password that no name marks. */
  const BEFORE_PASSWORD = new RegExp(
    anyOf(String.raw`
    \bauthorization\\?["']?:\x20*\\?["']?(?:bearer|basic|token)\x20+
    \b(?:mysql\w*|mariadb)\x20(?:[^\n;|&]{0,200}?\x20)??-p
    \b(?:sshpass|(?:docker|podman)\x20login)\x20(?:[^\n;|&]{0,200}?\x20)??-p\x20?
    \bcurl\x20(?:[^\n;|&]{0,200}?\x20)??(?:-u\x20?|--user[\x20=])["']?[^\s:"']{0,100}:
  `),
    "gi",
  );

  /** A header's cookies, whatever their names. It stops where the next command could begin. */
  const COOKIES = /(?<=\bcookie: ?)[\w.-]+=[^\s"'`\\;&|<>()$]+(?:; [\w.-]+=[^\s"'`\\;&|<>()$]+)*/gi;

  /** `NAME=`, `name: `, `"name": ` or `--name `. */
  const BEFORE_VALUE = /(?<![\w-])(?:([\w-]{3,64})(=(?!=)|\\?["']?: *)|(--[\w-]{3,64}) +(?!-))/g;

  /** One word of a command. It never takes in a command substitution, which whoever approves must see. */
  const VALUE =
    /(\\?["'])(?![,:}\]])((?:(?!\1|\$\()[^\n`]){1,512})(?=\1)|(\\?["']|)([^\s"'`\\;&|<>()]{0,2048})/y;

  const HINT =
    /[:=]|\s-|-----|(?:sk|xai|gl[a-z]{2,3}|xox.|xapp|pypi)-|_[A-Za-z0-9]{22}|github_pat|A[KS]IA|AIza|ya29|eyJ|hooks\./;
  const NAME_HINT = /token|secret|pass|pwd|credential|key|pat\b/i;

  /** The text without credentials in URLs, well-known keys, and values that a name marks as secret. */
  function redactPatterns(text: string): string {
    if (text.length < MIN_SECRET_LENGTH || !HINT.test(text)) return text;
    let clean = text.replace(KEY_SHAPES, REDACTED);
    if (clean.includes("://")) clean = clean.replace(URL_CREDENTIALS, "");
    if (/cookie:/i.test(clean)) clean = clean.replace(COOKIES, REDACTED);
    clean = redactValues(clean, clean.matchAll(BEFORE_PASSWORD), () => true);
    if (!NAME_HINT.test(clean)) return clean;
    const names = [...clean.matchAll(BEFORE_VALUE)].filter(([, name, , flag = ""]) =>
      isSecretName(name ?? flag),
    );
    return redactValues(clean, names, isNamedSecret);
  }

  /** Prose has `--token flag` and `token: expired` too, so those forms need more than `=` does. */
  function isNamedSecret([, name, sign]: RegExpExecArray, value: string): boolean {
    if (PATH.test(value)) return false;
    if (sign === "=") return !WORD.test(value) || /pass|pwd/i.test(name ?? "");
    if (sign === undefined || /["']/.test(sign)) return !WORD.test(value);
    return value.length >= MIN_SECRET_LENGTH && /\d/.test(value);
  }

  /** Replaces the word after each match, where `isSecret` says so. */
  function redactValues(
    text: string,
    matches: Iterable<RegExpExecArray>,
    isSecret: (before: RegExpExecArray, value: string) => boolean,
  ): string {
    let clean = "";
    let done = 0;
    for (const match of matches) {
      if (match.index < done) continue;
      VALUE.lastIndex = match.index + match[0].length;
      const [, , quoted, , bare] = VALUE.exec(text) ?? [];
      const value = quoted ?? bare ?? "";
      if (NO_VALUE.test(value) || !isSecret(match, value)) continue;
      clean += text.slice(done, VALUE.lastIndex - value.length) + REDACTED;
      done = VALUE.lastIndex;
    }
    return clean + text.slice(done);
  }

  /** Longest first, since one may hold another. */
  const secrets: string[] = [];

  function add(secret: string): void {
    const trimmed = secret.trim();
    if (trimmed.length < MIN_SECRET_LENGTH || secrets.includes(trimmed)) return;
    secrets.push(trimmed);
    secrets.sort((a, b) => b.length - a.length);
  }

  function redact(text: string): string {
    let clean = text;
    for (const secret of secrets) {
      if (clean.includes(secret)) clean = clean.replaceAll(secret, REDACTED);
    }
    return redactPatterns(clean);
  }

  for (const [name, value] of Object.entries(variables)) {
    if (value && isSecretVariable(name, value)) add(value);
  }
  return { secrets, add, redact };
}

/**
 * A JavaScript expression for a function that removes secrets from a text as the host does, those
 * among its own process's variables included. It is for a hook's `content` that runs inside an agent
 * program and stores text itself.
 */
export const REDACT_SOURCE = `(${String(createRedactor)})(process.env).redact`;
