// Reading a fleet and comparing its pairs takes seconds, in which a server must go on answering.
import { setImmediate as nextTurn } from "node:timers/promises";

const MEMBERS_PER_TURN = 16;
const PAIRS_PER_TURN = 32;

let lastTurn = Promise.resolve();

/** Begins a few in each turn of the event loop, without waiting for the earlier ones to end. */
export function mapGradually<T, U>(members: readonly T[], read: (member: T) => Promise<U>) {
  let turn = Promise.resolve();
  return Promise.all(
    members.map((member, index) => {
      if (index > 0 && index % MEMBERS_PER_TURN === 0) turn = turn.then(() => nextTurn());
      return turn.then(() => read(member));
    }),
  );
}

/** Does a few at a time. Every workspace may be at it at once, so all callers queue for their turns. */
export async function mapInTurns<T, U>(rivals: readonly T[], compare: (rival: T) => Promise<U>) {
  const results: U[] = [];
  for (let start = 0; start < rivals.length; start += PAIRS_PER_TURN) {
    await (lastTurn = lastTurn.then(() => nextTurn()));
    results.push(...(await Promise.all(rivals.slice(start, start + PAIRS_PER_TURN).map(compare))));
  }
  return results;
}
