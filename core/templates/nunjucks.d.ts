// nunjucks neither documents nor types these modules, which is why its version is pinned.
declare module "nunjucks/src/lexer.js" {
  export interface Tokenizer {
    /** Counted from 0. */
    lineno: number;
    isFinished(): boolean;
    /** Matches the rest of the source, and moves past the match. */
    _extractRegex(pattern: RegExp): RegExpMatchArray | null;
  }
  const lexer: { lex(source: string, options: object): Tokenizer };
  export default lexer;
}

declare module "nunjucks/src/parser.js" {
  import type { Tokenizer } from "nunjucks/src/lexer.js";

  export class Parser {
    constructor(tokens: Tokenizer);
    protected tokens: Tokenizer;
    parseAsRoot(): unknown;
    protected parseRaw(tag?: string): unknown;
    protected advanceAfterBlockEnd(): { lineno: number; colno: number };
    protected fail(message: string, lineno: number, colno: number): never;
  }
  const parser: { Parser: typeof Parser };
  export default parser;
}
