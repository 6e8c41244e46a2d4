// What a transcript's events come to in a history: prompts, questions, failures and turns' ends.
import type { TranscriptEvent } from "../api/index.js";
import type { ReportedStatus } from "../shapes/statuses.js";

/** One thing that happened in a session, under the status that a hook would report for it. */
export interface Moment {
  status: ReportedStatus;
  message: string;
  /** In milliseconds since the epoch. */
  at: number;
  /** Where the session worked then. */
  folder: string | undefined;
}

/** A transcript's moments so far, and what the next events need to know. */
export interface Timeline {
  moments: readonly Moment[];
  folder: string | undefined;
  /** The agent's last message, while nothing has followed it. Some programs mark no end of a turn. */
  closing?: Moment;
  /** Whether a turn has begun whose end is not among the moments. */
  inTurn?: boolean;
  /** A subagent's prompts and turns are not a person's, so it has no moments. */
  subagent?: boolean;
}

/** A tool's request has this wording when it may or may not have stopped to ask. */
const PERMISSION = /^Permission to /;

/** A new timeline with these events added. `toMessage` makes a text fit to keep. */
export function extendTimeline(
  earlier: Timeline,
  events: readonly TranscriptEvent[],
  toMessage: (text: string, status: ReportedStatus) => string,
): Timeline {
  const moments = [...earlier.moments];
  let { folder, closing, inTurn, subagent } = earlier;
  /** Its text is made a message only if it turns out to end the turn, as few do. */
  const shortened = (moment: Moment) => ({
    ...moment,
    message: toMessage(moment.message, moment.status),
  });
  const add = (moment: Moment) => {
    moments.push(shortened(moment));
    inTurn = moment.status === "busy" || moment.status === "waiting";
    closing = undefined;
  };

  for (const event of events) {
    const { at } = event;
    if (event.type === "settings") {
      subagent ||= event.subagent;
      folder = event.folder ?? folder;
      // One record may give a moment and then the folder.
      const last = moments.at(-1);
      if (last && last.at === at) moments[moments.length - 1] = { ...last, folder };
      if (closing && closing.at === at) closing = { ...closing, folder };
    }
    if (at === undefined) continue;
    const moment = (status: ReportedStatus, message = "") => ({ status, message, at, folder });
    switch (event.type) {
      case "prompt":
        if (closing) add(closing);
        add(moment("busy", event.text));
        break;
      case "question":
        add(moment("waiting", event.text));
        break;
      case "tool-request":
        if (event.question && !PERMISSION.test(event.question))
          add(moment("waiting", event.question));
        closing = undefined;
        break;
      case "tool-end":
        closing = undefined;
        break;
      case "message":
        closing = moment("idle", event.text);
        break;
      case "reply-end":
        if (closing) add({ ...closing, at });
        break;
      case "turn-end":
        if (inTurn) add(moment("idle", "Interrupted"));
        closing = undefined;
        break;
      case "error": {
        // A program may record each retry of a request as an error.
        const [last, failure] = [moments.at(-1), moment("failed", event.text)];
        if (last?.status !== "failed" || last.message !== shortened(failure).message) add(failure);
        closing = undefined;
        break;
      }
    }
  }
  if (subagent) return { moments: [], folder, subagent };
  return { moments, folder, inTurn, closing: closing && shortened(closing) };
}
