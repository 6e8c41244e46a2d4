// What an agent's words come to: whether they end in a question, and how they fit in one line.
import { oneLine } from "../base/format.js";

export const MESSAGE_LENGTH = 500;
/** Enough of a command for its program to be named, after a `cd` and some variables. */
const KEPT_START = 200;
/** A message can hold a whole file, so only this much of either end is looked at. */
const EXAMINED = 8 * MESSAGE_LENGTH;

const FENCED_CODE = /^[ \t]*(`{3,}|~{3,})[^`\n]*$[^]*?(?:^[ \t]*\1|(?![^]))/gm;
/** Inline code, a quoted line and a heading. */
const NOT_ASKED = /(`+)[^\n]*?\1|^[ \t]*(?:>|#+ ).*$/gm;
/** One that ends a sentence, unlike that of a URL, of `a?.b`, of `a ? b : c` or in quotation marks. */
const QUESTION_MARK = /(?<![\s?])\?+[*_)!]*(?=\s|$)|[？؟]|(?<=\p{L}\s)\?(?=[ \t]*$)/gmu;
const LIST_ITEM = /^(?:\s*(?:[-*•]|\**\(?\w{1,2}[.)])\**\s|\s{2,}\S)/;
const ADDRESSES_READER = /\b(you|your|I|me|we|which|should|shall)\b/i;
/** Only a person can answer such a sentence, so an explanation after it is not its answer. */
const ASKS_READER =
  /\b(want me|(do|would|can|could|did|are|have) you(?! know\b)|you(['’]d)? (like|prefer|want)|(shall|should) (I|we)(?! have\b))\b[^.!]*$/i;
/** How long such an explanation may be. */
const EXPLANATION_LENGTH = 600;
/** A last sentence that asks without a question mark, unlike "Let me know if you need more". */
const REQUEST =
  /(?:^|[.!:;] )[*_]*(?:(?:please |just )?(?:let me know|tell me) (?:which|whether|how you)|please (?:confirm|choose|pick|clarify|provide))\b[^.!\n]*[.!*_]*(?![^])/im;
/** What follows a question that still stands, unlike the answer to a rhetorical one. */
const AFTERTHOUGHT =
  /^(\(|(if|or|otherwise|once|either|please|just|let me|tell me|say|reply|my|I['’](d|ll)|I (can|could|would|will|need|recommend|suggest|lean))\b)/i;

const ENVELOPE = /^([^{]*)\{\s*".*?(?<=")message"\s*:\s*("(?:[^"\\]|\\.)+").*\}([^}]*)$/s;

/** One line that keeps both ends, since a question or a command ends in what matters. */
export function withBothEnds(text: string): string {
  const characters = Array.from(text.replace(/\s+/g, " ").trim());
  if (characters.length <= MESSAGE_LENGTH) return characters.join("");
  const end = characters.slice(KEPT_START + " … ".length - MESSAGE_LENGTH);
  return `${characters.slice(0, KEPT_START).join("")} … ${end.join("")}`;
}

/** One line of a text's start, or undefined if it is blank. */
export const startOf = (text = "", length = MESSAGE_LENGTH): string | undefined =>
  oneLine(text.trimStart().slice(0, EXAMINED), length) || undefined;

/** An error without the model service's JSON answer around its message. That may hold another. */
export function withoutEnvelope(error = ""): string {
  const [whole, start = "", quoted = "", end = ""] = ENVELOPE.exec(error.slice(0, EXAMINED)) ?? [];
  try {
    return whole ? withoutEnvelope(`${start}${JSON.parse(quoted) as string}${end}`) : error;
  } catch {
    return error;
  }
}

/** The question that a message in Markdown ends with, from the start of its line. */
export function closingQuestion(message = ""): string | undefined {
  const text = message.replaceAll("\r", "").replace(FENCED_CODE, "").trim().slice(-EXAMINED);
  const prose = text.replace(NOT_ASKED, (code) => "x".repeat(code.length));
  const index = openQuestionMark(prose) ?? REQUEST.exec(prose)?.index;
  if (index === undefined) return undefined;
  return withBothEnds(text.slice(prose.lastIndexOf("\n", index) + 1));
}

/** Where the last question mark is, unless the text goes on to answer it. */
function openQuestionMark(prose: string): number | undefined {
  const mark = [...prose.matchAll(QUESTION_MARK)].at(-1);
  if (!mark) return undefined;
  const question = prose.slice(prose.lastIndexOf("\n", mark.index) + 1, mark.index);
  const rest = prose.slice(mark.index + mark[0].length);
  if (ASKS_READER.test(question) && rest.length <= EXPLANATION_LENGTH) return mark.index;

  const after = rest.split("\n").filter((line) => /[\p{L}\p{N}]/u.test(line));
  const [remark, ...more] = after.filter((line) => !LIST_ITEM.test(line));
  if (more.length > 0 || (remark && !AFTERTHOUGHT.test(remark.trim()))) return undefined;
  return after.length === 0 || ADDRESSES_READER.test(question) ? mark.index : undefined;
}
