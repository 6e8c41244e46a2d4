import type { Caller, CallTransport } from "../../api/index.js";
import { messageOf, TimeoutError } from "../../base/errors.js";
import { formatBytes } from "../../base/format.js";
import { withTimeout } from "../../base/promises.js";
import {
  COMMAND_SETTING,
  failureOf,
  noAnswer,
  PendingRequest,
  silenceTimeout,
  type Channel,
  type ChannelOptions,
  type Failure,
  type Request,
} from "./channel.js";
import {
  Frames,
  newMark,
  splitMark,
  FLUSH,
  invoke,
  prelude,
  REDIRECTIONS,
  underSh,
  type Reply,
} from "./protocol.js";

/** How long a batch accepts more requests. A call takes far longer, so saving one is worth the wait. */
const BATCH_WINDOW_MS = 20;
/** The time that a call needs after its slowest command times out, to end the command and reply. */
const REPLY_MARGIN_MS = 2000;
/** Linux takes 128 KiB in one argument, and the prelude needs some of that. */
const REQUEST_BYTES = 100_000;
/** An error must not quote these: they may hold a secret, in a form that redaction would miss. */
const ENCODED_REPLIES = /[A-Za-z0-9+/]{60}[A-Za-z0-9+/=]*/g;

/** Commands that may outlast the collection timeout are `long`, and must not delay the others. */
type Lane = "normal" | "long";

/** Requests that are sent in one call. */
class CallBatch {
  readonly members = new Map<number, PendingRequest>();
  readonly controller = new AbortController();
  /** What the remote shell runs for each member. */
  readonly scripts = new Map<number, string>();
  bytes = 0;
  acceptsMore = true;
}

/**
 * Batches requests into calls. A call returns only when its slowest command has ended, so callers'
 * clocks are paused throughout, and the remote shell gives each command the time its caller had left.
 */
export class CallChannel implements Channel {
  failure?: Failure;
  private readonly latest = new Map<Lane, CallBatch>();
  private readonly batches = new Set<CallBatch>();
  private lastId = 0;

  constructor(
    private readonly transport: CallTransport,
    private readonly options: ChannelOptions,
  ) {}

  async send(request: Request, caller: Caller): Promise<Reply> {
    if (this.failure) throw this.failure.error;
    const { name, words, command } = request;
    const id = ++this.lastId;
    const timeoutMs = command ? this.timeoutFor(caller) : 0;
    const limit = command ? invoke("limit", id, command.maxOutput, timeoutMs / 1000) : "";
    const script = invoke(name, id, ...words) + limit;

    const lane = timeoutMs > this.options.timeouts.collection ? "long" : "normal";
    const batch = this.reserve(lane, underSh(script).length);
    const pending = new PendingRequest(id, request, caller, () => {
      batch.members.delete(id);
      batch.scripts.delete(id);
      if (batch.members.size > 0) return;
      batch.controller.abort();
      batch.acceptsMore = false;
    });
    pending.timeoutMs = timeoutMs;
    batch.members.set(id, pending);
    batch.scripts.set(id, script);
    return pending.reply;
  }

  close(): Promise<void> {
    this.fail("the connection was closed", 0);
    return Promise.resolve();
  }

  /** The time that the caller has left, rounded up to the 100 ms that the remote shell polls at. */
  private timeoutFor(caller: Caller): number {
    const { field, collection } = this.options.timeouts;
    const left = caller.timeLeft?.() ?? Math.min(field, collection);
    return Math.max(100, Math.ceil((Number.isFinite(left) ? left : collection) / 100) * 100);
  }

  /** Reserves room for a request in the lane's latest batch, or else in a new one. */
  private reserve(lane: Lane, bytes: number): CallBatch {
    if (bytes > REQUEST_BYTES) {
      throw new Error(`the command and its input need more than ${formatBytes(REQUEST_BYTES)}`);
    }
    const latest = this.latest.get(lane);
    const fits = latest?.acceptsMore && latest.bytes + bytes <= REQUEST_BYTES;
    const batch = fits ? latest : this.startBatch(lane);
    batch.bytes += bytes;
    return batch;
  }

  private startBatch(lane: Lane): CallBatch {
    const batch = new CallBatch();
    this.latest.set(lane, batch);
    this.batches.add(batch);
    setTimeout(() => void this.call(batch), BATCH_WINDOW_MS);
    return batch;
  }

  private async call(batch: CallBatch): Promise<void> {
    batch.acceptsMore = false;
    const { signal } = batch.controller;
    const slowest = Math.max(0, ...[...batch.members.values()].map(({ timeoutMs }) => timeoutMs));
    const timeout = slowest + REPLY_MARGIN_MS;
    const usual = silenceTimeout(this.options);
    const silence =
      slowest > 0 && timeout > usual.ms ? { ms: timeout, setting: COMMAND_SETTING } : usual;
    const mark = newMark();
    const { secrets } = this.options;
    const requests = [...batch.scripts.values()].join("");
    // Base64 keeps the replies whole through trimming, terminals and JSON.
    const script =
      `echo ${splitMark(mark)}\n(\n${prelude(mark, secrets.names)}${requests}${FLUSH}wait\n) ` +
      `</dev/null ${REDIRECTIONS} | base64\necho ${splitMark(mark)}`;
    const startedAt = performance.now();
    try {
      signal.throwIfAborted();
      const output = await withTimeout(silence.ms, () =>
        this.transport.call(underSh(script), { signal, timeout }),
      );
      deliver(batch, new Frames(mark, secrets.hide), mark, output);
    } catch (thrown) {
      const cause = thrown instanceof TimeoutError ? noAnswer(silence) : messageOf(thrown);
      if (!signal.aborted) this.fail(cause, performance.now() - startedAt);
    } finally {
      this.batches.delete(batch);
    }
  }

  private fail(cause: string, waitedMs: number): void {
    const { error } = (this.failure ??= failureOf(this.options, cause, waitedMs));
    for (const { members, controller } of this.batches) {
      for (const pending of members.values()) pending.reject(error);
      controller.abort(error);
    }
  }
}

/** Settles each member with its reply. Throws the output as an error if any reply is missing. */
function deliver({ members }: CallBatch, frames: Frames, mark: string, output: string): void {
  // The end starts at a whole word, since half a secret would not be redacted.
  const end = (text: string) => (text.length > 300 ? text.slice(-300).replace(/^\S*/, "…") : text);
  const unexpected = (text: string) =>
    new Error(end(text.replaceAll(mark, "").trim()) || "the call gave no answer");
  const [, encoded = "", after] = output.split(mark);
  if (after === undefined || /[^\sA-Za-z0-9+/=]/.test(encoded)) {
    throw unexpected(output.replace(ENCODED_REPLIES, ""));
  }

  for (const reply of frames.push(Buffer.from(encoded, "base64").toString("latin1"))) {
    members.get(reply.id)?.settle(reply);
    members.delete(reply.id);
  }
  if (members.size > 0) throw unexpected(frames.rest);
}
