// How each model service streams a reply. `open` gives the events that start one, and `close` those
// that deliver `{ text }` or `{ tool, input }` and end it.

/** What every reply is said to have used. The output includes the reasoning. */
export const TOKENS = { input: 100, cacheRead: 2000, output: 50, reasoning: 20 };
const PROMPT_TOKENS = TOKENS.input + TOKENS.cacheRead;

const messages = {
  path: /\/messages(\?|$)/,
  open: ({ id, model }) => [
    {
      type: "message_start",
      message: {
        id: `msg_${id}`,
        type: "message",
        role: "assistant",
        model,
        content: [],
        usage: {
          input_tokens: TOKENS.input,
          cache_read_input_tokens: TOKENS.cacheRead,
          output_tokens: 1,
        },
      },
    },
  ],
  close: ({ id }, { text, tool, input }) => [
    {
      type: "content_block_start",
      index: 0,
      content_block: tool
        ? { type: "tool_use", id: `toolu_${id}`, name: tool, input: {} }
        : { type: "text", text: "" },
    },
    {
      type: "content_block_delta",
      index: 0,
      delta: tool
        ? { type: "input_json_delta", partial_json: JSON.stringify(input) }
        : { type: "text_delta", text },
    },
    { type: "content_block_stop", index: 0 },
    {
      type: "message_delta",
      delta: { stop_reason: tool ? "tool_use" : "end_turn" },
      usage: { output_tokens: TOKENS.output },
    },
    { type: "message_stop" },
  ],
};

/** A tool that takes plain text, such as a script, is a custom one. */
const callWith = (input) =>
  typeof input === "string"
    ? { type: "custom_tool_call", input }
    : { type: "function_call", arguments: JSON.stringify(input) };

const responses = {
  path: /\/responses$/,
  open: ({ id }) => [{ type: "response.created", response: { id } }],
  close: ({ id }, { text, tool, input }) => [
    {
      type: "response.output_item.done",
      item: tool
        ? { call_id: id, name: tool, ...callWith(input) }
        : { type: "message", role: "assistant", content: [{ type: "output_text", text }] },
    },
    {
      type: "response.completed",
      response: {
        id,
        usage: {
          input_tokens: PROMPT_TOKENS,
          input_tokens_details: { cached_tokens: TOKENS.cacheRead },
          output_tokens: TOKENS.output,
          output_tokens_details: { reasoning_tokens: TOKENS.reasoning },
          total_tokens: PROMPT_TOKENS + TOKENS.output,
        },
      },
    },
  ],
};

const chunk = ({ id, model }, choice) => ({
  id,
  model,
  created: 1,
  object: "chat.completion.chunk",
  choices: [{ index: 0, delta: {}, ...choice }],
});

const chatCompletions = {
  path: /\/chat\/completions$/,
  open: (request) => [chunk(request, { delta: { role: "assistant" } })],
  close(request, { text, tool, input }) {
    const call = { name: tool, arguments: JSON.stringify(input) };
    const delta = tool
      ? { tool_calls: [{ index: 0, id: request.id, type: "function", function: call }] }
      : { content: text };
    return [
      chunk(request, { delta }),
      chunk(request, { finish_reason: tool ? "tool_calls" : "stop" }),
      {
        ...chunk(request),
        choices: [],
        usage: {
          prompt_tokens: PROMPT_TOKENS,
          prompt_tokens_details: { cached_tokens: TOKENS.cacheRead },
          completion_tokens: TOKENS.output,
          completion_tokens_details: { reasoning_tokens: TOKENS.reasoning },
          total_tokens: PROMPT_TOKENS + TOKENS.output,
        },
      },
      "[DONE]",
    ];
  },
};

const generateContent = {
  path: /:streamGenerateContent/,
  open: () => [],
  close(_request, { text, tool, input }) {
    const part = tool ? { functionCall: { name: tool, args: input } } : { text };
    const candidates = [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }];
    const usageMetadata = {
      promptTokenCount: PROMPT_TOKENS,
      cachedContentTokenCount: TOKENS.cacheRead,
      candidatesTokenCount: TOKENS.output - TOKENS.reasoning,
      thoughtsTokenCount: TOKENS.reasoning,
      totalTokenCount: PROMPT_TOKENS + TOKENS.output,
    };
    return [{ candidates, usageMetadata }];
  },
};

export const WIRE_FORMATS = [messages, responses, chatCompletions, generateContent];
