// Each script hands the line to the program, so it never goes out of date. Where the program offers
// nothing, the shell completes file names.
import type { Command } from "commander";
import { withSharedHost } from "../host.js";
import { printable } from "../output/terminal.js";
import { hostFlagsIn } from "../query-commands.js";
import { Candidates, type Candidate } from "./candidates.js";

export type Shell = "bash" | "zsh" | "fish";

export const SCRIPTS: Record<Shell, string> = {
  bash: `# In ~/.bashrc: eval "$(fleetmeta completion bash)"
_fleetmeta() {
  local candidate
  COMPREPLY=()
  while IFS= read -r candidate; do
    COMPREPLY+=("$candidate")
  done < <(fleetmeta completion bash --line="\${COMP_LINE:0:COMP_POINT}" --replace="$2" 2>/dev/null)
}
complete -o default -o nospace -F _fleetmeta fleetmeta
`,
  zsh: `#compdef fleetmeta
# In ~/.zshrc, after compinit: eval "$(fleetmeta completion zsh)"
_fleetmeta() {
  local -a all unfinished finished
  local line="\${words[1,CURRENT-1]} $QIPREFIX$PREFIX"
  all=(\${(f)"$(fleetmeta completion zsh --line="$line" 2>/dev/null)"})
  unfinished=(\${(M)all:#*=})
  finished=(\${all:#*=})
  _describe fleetmeta finished -- unfinished -S '' || _files
}
if [[ $funcstack[1] == _fleetmeta ]]; then _fleetmeta; else compdef _fleetmeta fleetmeta; fi
`,
  fish: `# In ~/.config/fish/config.fish: fleetmeta completion fish | source
function __fleetmeta_complete
    set -l line (commandline --current-process --cut-at-cursor | string collect)
    set -l candidates (fleetmeta completion fish --line="$line" 2>/dev/null)
    if set -q candidates[1]
        printf '%s\\n' $candidates
    else
        __fish_complete_path (commandline --current-token --cut-at-cursor)
    end
end
complete --command fleetmeta --no-files --arguments '(__fleetmeta_complete)'
`,
};

/** The candidates for the end of a line, one to a line, as the shell's script reads them. */
export async function complete(
  program: Command,
  shell: Shell,
  line: string,
  replaced?: string,
): Promise<string> {
  const typed = splitLine(line);
  const words = typed.words.slice(1);
  // Not `--trust`: a line that has not been entered approves nothing.
  const { config, all } = hostFlagsIn(words);
  const candidates = await withSharedHost({ config, all }, {}, (shared) =>
    new Candidates(program, shared).for(words, typed.current),
  );
  const before = splitLine(line.slice(0, line.length - (replaced ?? "").length)).current;
  const formats: Record<Shell, (candidate: Candidate) => string> = {
    bash: ({ word }) => forBash(replaced === undefined ? word : word.slice(before.length), typed),
    zsh: ({ word, description }) =>
      word.replace(/[\\:]/g, "\\$&") + (description ? `:${description}` : ""),
    fish: ({ word, description }) => word + (description ? `\t${description}` : ""),
  };
  return candidates
    .filter(({ word }) => printable(word) === word)
    .map((candidate) => `${formats[shell](candidate)}\n`)
    .join("");
}

/** Bash inserts a candidate as it is, so it must come quoted, and with its own closing space. */
function forBash(text: string, { quote }: Typed): string {
  if (quote === "'") return text.replaceAll("'", `'\\''`);
  if (quote === '"') return text.replace(/["$`\\]/g, "\\$&").replaceAll("!", `"\\!"`);
  const escaped = text.replace(/[^\w\u00a0-\uffff,./:=@%+-]/g, "\\$&");
  return text.endsWith("=") ? escaped : `${escaped} `;
}

/** A command line up to the cursor, with quotes and backslashes resolved. */
interface Typed {
  /** The finished words. */
  words: string[];
  /** The word at the cursor, which may be empty. */
  current: string;
  /** The quote that is still open there, if any. */
  quote?: string;
}

/** Splits as a shell would, and expands nothing. */
function splitLine(line: string): Typed {
  const words: string[] = [];
  let current: string | undefined;
  let quote: string | undefined;
  let escaped = false;
  const add = (text: string) => (current = (current ?? "") + text);
  for (const character of line) {
    if (escaped) {
      add(character);
      escaped = false;
    } else if (character === "\\" && quote !== "'") {
      escaped = true;
    } else if (character === quote) {
      quote = undefined;
    } else if (quote === undefined && /['"]/.test(character)) {
      quote = character;
      add("");
    } else if (quote === undefined && /\s/.test(character)) {
      if (current !== undefined) words.push(current);
      current = undefined;
    } else {
      add(character);
    }
  }
  return { words, current: current ?? "", quote };
}
