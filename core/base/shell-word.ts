import { shellQuote } from "../api/commands.js";

/** One word of a command that a person will read and paste, so quoted only where it must be. */
export const shellWord = (word: string) =>
  /^[\w@/.-][\w@/.:=+-]*$/.test(word) ? word : shellQuote(word);
