import { byId, showMessage, count, joinFacts, shorten } from "./dom.js";
import { adviceOn, isUnknown, needsSomeone, type Fleet, type JoinedAgent } from "./fleet.js";
import type { Connection } from "./connection.js";

const NAME_LENGTH = 60;

function tally(agents: readonly JoinedAgent[]) {
  return {
    needing: agents.filter(({ verdict }) => needsSomeone(verdict)).length,
    unknown: agents.filter(({ verdict }) => isUnknown(verdict)).length,
    pending: agents.filter(({ pending, verdict }) => pending && !verdict).length,
  };
}

function headlineOf(fleet: Fleet): string {
  if (!fleet.hasLoaded(["status"])) return "Looking at the fleet…";
  const elsewhere =
    fleet.elsewhere > 0 &&
    `${fleet.elsewhere} elsewhere ${fleet.elsewhere === 1 ? "needs" : "need"} you`;
  if (fleet.agents.length === 0) return joinFacts("No agents", elsewhere);
  const { needing, unknown, pending } = tally(fleet.agents);
  if (adviceOn(fleet).length > 0 && needing === 0)
    return joinFacts("No agents found here", elsewhere);
  const agents = count(fleet.agents.length, "agent");
  const doubts = joinFacts(
    unknown && `${unknown} unknown`,
    pending && `${pending} loading`,
    elsewhere,
  );
  if (needing === 0) return doubts ? `${agents} · ${doubts}` : `${agents}, nothing needs you`;
  return joinFacts(`${needing} of ${agents} ${needing === 1 ? "needs" : "need"} you`, doubts);
}

/** Such as `(3) fix-login is waiting · fleetmeta`. The latest question is first in the list. */
function titleOf(agents: readonly JoinedAgent[]): string {
  const { needing, unknown } = tally(agents);
  const [latest, ...earlier] = agents.filter(({ status }) => status === "waiting");
  const verb = earlier.length > 0 ? `and ${earlier.length} more are` : "is";
  const title = joinFacts(
    latest && `${shorten(latest.name, NAME_LENGTH)} ${verb} waiting`,
    unknown && `${unknown} unknown`,
    "fleetmeta",
  );
  return needing > 0 ? `(${needing}) ${title}` : title;
}

/** The headline, the tab's title, and the state of the connection. */
export function drawHeader(fleet: Fleet, connection: Connection): void {
  const { state, notice } = connection;
  const isOffline = state === "lost" || state === "locked";
  document.title = isOffline ? "Not connected · fleetmeta" : titleOf(fleet.agents);
  showMessage(byId("headline"), headlineOf(fleet));
  document.body.dataset.connection = state;
  document.body.dataset.behind = connection.behind.join(" ");
  for (const id of ["notice", "detail-notice"]) showMessage(byId(id), notice);
}
