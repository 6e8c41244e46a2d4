import { messageOf } from "../../core/base/errors.js";
import type { App } from "../app/app.js";
import { describeClient, type ClientFlags } from "../app/client.js";
import type { ArgumentsOf, Caller, OperationName, ResultOf } from "../app/operations.js";
import { findServers, NO_SERVER, runCall, toLine, type Call, type Reply } from "./protocol.js";

/** An operation's result, or each value of its stream. */
type ValueOf<Name extends OperationName> =
  ResultOf<Name> extends AsyncIterable<infer Value> ? Value : Awaited<ResultOf<Name>>;

/** Whether a server answered the latest call. */
export interface Route {
  used: boolean;
  /** Which server or, if none, why; it reads after "answered". */
  reason: string;
}

const alone = (reasons: Iterable<string>): Route => ({
  used: false,
  reason: `without a server, because ${[...reasons].join("; ") || NO_SERVER}`,
});

/**
 * Runs a command's operations in a server that gives the same answers, or else in this process. A
 * call that a server fails in any way starts over here, so the user sees only the delay.
 */
export class SharedOperations {
  route = alone([]);
  private servers: string[];
  /** Why each server was not used. */
  private readonly reasons: Set<string>;

  constructor(
    private readonly flags: ClientFlags,
    /** Gives this process's own host, which it starts when first asked. */
    private readonly local: () => Promise<App>,
  ) {
    const { paths, reason } = findServers();
    this.servers = paths;
    this.reasons = new Set(reason === undefined ? [] : [reason]);
  }

  async call<Name extends OperationName>(
    name: Name,
    ...args: ArgumentsOf<Name>
  ): Promise<ValueOf<Name>> {
    for await (const value of this.stream(name, ...args)) return value;
    throw new Error("The call was cancelled");
  }

  /** Ends quietly when the caller's signal is aborted. */
  stream<Name extends OperationName>(name: Name, ...[input, caller = {}]: ArgumentsOf<Name>) {
    return this.run({ name, input }, caller) as AsyncGenerator<ValueOf<Name>, void>;
  }

  /** Whether a server would answer a plain `list`. Nothing runs in this process. */
  async probe(): Promise<Route> {
    const answers = this.fromServers({ name: "list", input: {} }, {});
    await answers.next();
    await answers.return(true);
    return this.route;
  }

  private async *run(call: Call, caller: Caller): AsyncGenerator<unknown, void> {
    if (yield* this.fromServers(call, caller)) return;
    for (let app, next = await this.local(); next !== app; next = await this.local()) {
      app = next;
      if (yield* fromApp(app, call, caller)) return;
    }
  }

  /** Tries each server in turn, and returns whether one finished the call. One that fails is not tried again. */
  private async *fromServers(call: Call, caller: Caller): AsyncGenerator<unknown, boolean> {
    for (const path of this.servers) {
      try {
        yield* this.fromServer(path, call, caller);
        return true;
      } catch (error) {
        if (caller.signal?.aborted) return true;
        this.servers = this.servers.filter((other) => other !== path);
        if (messageOf(error) !== NO_SERVER) this.reasons.add(messageOf(error));
      }
    }
    this.route = alone(this.reasons);
    return false;
  }

  private async *fromServer(
    path: string,
    call: Call,
    { signal, onProgress }: Caller,
  ): AsyncGenerator<unknown, void> {
    const { Connection } = await import("./connection.js");
    const connection = await Connection.open(path, { client: describeClient(this.flags) });
    const close = () => connection.close();
    signal?.addEventListener("abort", close);
    try {
      signal?.throwIfAborted();
      connection.send(toLine(call));
      for (;;) {
        const reply = JSON.parse(await connection.nextLine()) as Reply;
        if ("done" in reply) return;
        if ("progress" in reply) {
          onProgress?.(...reply.progress);
        } else {
          this.route = {
            used: true,
            reason: `by the server with process id ${String(connection.pid)}`,
          };
          yield (reply as { value?: unknown }).value;
        }
      }
    } finally {
      signal?.removeEventListener("abort", close);
      close();
    }
  }
}

/** Returns false when the app was disposed of meanwhile, as it is when its configuration changes. */
async function* fromApp(
  { operations, disposed }: App,
  call: Call,
  caller: Caller,
): AsyncGenerator<unknown, boolean> {
  const signal = caller.signal && AbortSignal.any([caller.signal, disposed]);
  try {
    for await (const value of runCall(operations, call, { ...caller, signal })) {
      if (!disposed.aborted) yield value;
    }
  } catch (error) {
    if (!disposed.aborted) throw error;
  }
  return !disposed.aborted;
}
