/** The values that the attention collector defines, most urgent first. The server generates this. */
export const ATTENTION_ORDER: readonly string[];
