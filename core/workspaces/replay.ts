import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import * as z from "zod";
import { failureError, type Failure } from "../api/index.js";
import { digest } from "../base/digest.js";
import type { Environment } from "../base/environment.js";
import { isUnreachable, TimeoutError, toError } from "../base/errors.js";
import type { Job, Request } from "../engine/job.js";
import type { Snapshots } from "../storage/snapshots.js";

/** Calls that differ each time are never repeated, so only this many requests may make new ones. */
const MAX_VISITS = 20;
/** Each failure of a call makes the wait before its next try four times as long. */
const FIRST_RETRY_MS = 1000;
/** To fail to connect keeps nothing awake, so that wait stays short. */
const LONGEST_RECONNECT_MS = 60_000;
const CIPHER = "aes-256-gcm";

export const NOT_ENTERED: Failure = {
  code: "not_entered",
  message: "the workspace is not entered again, which would keep it awake",
  remedy: "use --refresh, or force_refresh",
};

const storedRecording = z.lazy(() =>
  z.object({
    /** A digest of the revision. */
    revision: z.string(),
    startedAt: z.iso.datetime(),
    visits: z.number(),
    /** Each call's encrypted {@link Answer}, by a digest of the call. */
    answers: z.record(z.string(), z.string()),
  }),
);

type Recording = z.infer<typeof storedRecording>;

interface Answer {
  value?: unknown;
  failed?: { name: string; message: string; failure?: Failure; count: number; retryAt: number };
  /** The secrets in it. Some are learnt only by connecting, which a later process may never do. */
  secrets: string[];
}

/**
 * A machine's answers at one revision of a workspace that is costly to enter. They are repeated, by
 * later processes too, so that polling does not keep the workspace awake.
 *
 * Files and output may hold any secret, so they are encrypted with a key made from the revision,
 * which is not stored. To read them takes the access that listing the workspace does.
 */
export class Replay {
  private readonly name: string;
  private readonly cipherKey: Buffer;
  private recording?: Recording;
  /** The requests that have called the machine for this recording. */
  private readonly visitors = new WeakSet<Request>();
  /** The request that began the recording, to which nothing in it is old. */
  private firstVisitor?: Request;

  constructor(
    workspaceKey: string,
    readonly revision: string,
    private readonly snapshots: Snapshots,
    private readonly environment: Environment,
  ) {
    this.name = `replay-${digest(workspaceKey)}`;
    this.cipherKey = Buffer.from(digest(["cipher", workspaceKey, revision]), "hex");
    const stored = snapshots.read(this.name, storedRecording);
    if (stored?.revision === digest(revision)) this.recording = stored;
  }

  /** No recorded answer is older than this. */
  get startedAt(): string | undefined {
    return this.recording?.startedAt;
  }

  /** Gives the recorded answer to a call, or else makes the call. `key` is any JSON. */
  async call<T>(job: Job, key: unknown, call: () => Promise<T>): Promise<T> {
    const { request, freshness } = job;
    const id = digest(key);
    const recorded = request.forceRefresh ? undefined : this.find(id);
    const failed = recorded?.failed;
    if (recorded && (!failed || Date.now() < failed.retryAt)) {
      if (!failed && request !== this.firstVisitor) freshness.replayed = true;
      freshness.expireAt(request.receivedAt);
      if (failed) throw Object.assign(new Error(failed.message), failed);
      return job.call(() => Promise.resolve(recorded.value as T));
    }

    const recording = this.visit(request, failed !== undefined);
    try {
      const value = await job.call(call);
      this.record(recording, id, { value });
      return value;
    } catch (error) {
      const callerLeft = job.stopped && !(job.stopped instanceof TimeoutError);
      if (!callerLeft) this.record(recording, id, { failed: toFailed(error, failed?.count) });
      throw error;
    }
  }

  /** The recording that the request adds to. A forced request begins a new one. */
  private visit(request: Request, isRetry: boolean): Recording {
    if (!this.recording || (request.forceRefresh && !this.visitors.has(request))) {
      const startedAt = new Date().toISOString();
      this.recording = { revision: digest(this.revision), startedAt, visits: 0, answers: {} };
      this.firstVisitor = request;
    }
    if (!isRetry && !this.visitors.has(request)) {
      if (this.recording.visits >= MAX_VISITS) throw failureError(NOT_ENTERED);
      this.recording.visits++;
    }
    this.visitors.add(request);
    return this.recording;
  }

  private record(recording: Recording, id: string, outcome: Omit<Answer, "secrets">): void {
    const secrets = this.environment.secretsIn(JSON.stringify(outcome));
    recording.answers[id] = encrypt(this.cipherKey, JSON.stringify({ ...outcome, secrets }));
    if (recording === this.recording) this.snapshots.write(this.name, recording);
  }

  /** Undefined for a damaged answer too. */
  private find(id: string): Answer | undefined {
    const encrypted = this.recording?.answers[id];
    if (encrypted === undefined) return undefined;
    try {
      const answer = JSON.parse(decrypt(this.cipherKey, encrypted)) as Answer;
      for (const secret of answer.secrets) this.environment.hideSecret(secret);
      return answer;
    } catch {
      return undefined;
    }
  }
}

function toFailed(thrown: unknown, earlierFailures = 0): Answer["failed"] {
  const { name, message, failure }: Error & { failure?: Failure } = toError(thrown);
  const longest = isUnreachable(thrown) ? LONGEST_RECONNECT_MS : Infinity;
  const retryAt = Date.now() + Math.min(FIRST_RETRY_MS * 4 ** earlierFailures, longest);
  return { name, message, failure, count: earlierFailures + 1, retryAt };
}

function encrypt(key: Buffer, text: string): string {
  const nonce = randomBytes(12);
  const cipher = createCipheriv(CIPHER, key, nonce);
  const data = Buffer.concat([cipher.update(text), cipher.final()]);
  return Buffer.concat([nonce, cipher.getAuthTag(), data]).toString("base64");
}

function decrypt(key: Buffer, encrypted: string): string {
  const bytes = Buffer.from(encrypted, "base64");
  const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, 12), { authTagLength: 16 });
  decipher.setAuthTag(bytes.subarray(12, 28));
  return Buffer.concat([decipher.update(bytes.subarray(28)), decipher.final()]).toString();
}
