import { agentCountOf, causesOf, type Cause } from "../../../view/causes.js";
import { PART_NAMES } from "../../parts.js";
import type { View } from "../address.js";
import { byId, showMessage, element, prose, count, type Content } from "../dom.js";
import { adviceOn, collides, verdictFor, type Fleet, type JoinedAgent } from "../fleet.js";
import { causeNote, isRunning } from "../labels.js";
import { patch, arrange } from "../patch.js";
import { keepPlace } from "./controls.js";
import { rowsOf, search, type Row } from "./rows.js";

const MOST_CAUSES = 3;
/** Columns that appear only when some agent has something to show in them. */
const OPTIONAL_COLUMNS = ["change", "pull", "cost", "others"];

/** Counted and chosen as the verdicts are, though an agent may have it besides its verdict. */
const COLLISION = { value: "collision", label: "Colliding", tone: "red", rank: Infinity };

const table = byId("table");
const body = byId("rows");

/** Draws everything below the header, and returns the agents that are shown. */
export function drawList(fleet: Fleet, { filter, attention }: View): JoinedAgent[] {
  const causes = causesOf(fleet.agents).filter(
    (cause) => agentCountOf(cause) > 1 && !isRunning(cause.failures[0]),
  );
  const explained = causes
    .flatMap(({ failures }) => failures)
    .filter(({ agent, subject }) => subject === (agent.failed ?? "attention"));
  const all = rowsOf(fleet.agents, new Set(explained.map(({ agent }) => agent.id)));
  const found = search(all, filter);
  const shown = found.filter(({ agent }) => !attention || chipsOf(agent).includes(attention));

  drawNotes(fleet, causes);
  drawChips(found, attention);
  drawTable(shown, all);
  const isNarrowed = shown.length < all.length;
  showMessage(byId("matches"), isNarrowed ? `${shown.length} of ${all.length} shown` : "");
  const card = shown.length === 0 && cardFor(fleet);
  for (const id of ["loading", "empty", "no-match"]) byId(id).hidden = id !== card;
  return shown.map(({ agent }) => agent);
}

/** What stands in for a table without rows. A word may still match in a part that has not loaded. */
function cardFor(fleet: Fleet): string {
  if (fleet.agents.length === 0) return fleet.hasLoaded(["status"]) ? "empty" : "loading";
  return fleet.hasLoaded(PART_NAMES) ? "no-match" : "loading";
}

function elsewhereNote({ elsewhere }: Fleet): Content {
  if (elsewhere === 0) return undefined;
  const agents = `${count(elsewhere, "agent")} elsewhere ${elsewhere === 1 ? "needs" : "need"} you`;
  const [list, flag] = ["fleetmeta --all", "--all"].map((text) => element("code", {}, text));
  return element(
    "div",
    { class: "advice" },
    agents,
    "; see ",
    list,
    ", or start the server with ",
    flag,
  );
}

/** Above the list: the server's advice, and each cause that several agents share. */
function drawNotes(fleet: Fleet, causes: readonly Cause<JoinedAgent>[]): void {
  const items = causes.map(({ text, affects }) => causeNote(text, affects));
  const rest = items.splice(MOST_CAUSES);
  patch(byId("notes"), [
    elsewhereNote(fleet),
    adviceOn(fleet).map((text) => prose("advice", text)),
    items,
    rest.length > 0 &&
      element("details", {}, element("summary", {}, count(rest.length, "more cause")), rest),
  ]);
}

const chipsOf = (agent: JoinedAgent) =>
  [agent.verdict?.value, collides(agent) && COLLISION.value].filter(
    (value) => typeof value === "string",
  );

/** A chip for each verdict among the rows and for their collisions, and one for what is `chosen`. */
function drawChips(rows: readonly Row[], chosen: string): void {
  const values = rows.flatMap(({ agent }) => chipsOf(agent));
  const chips = [...new Set([...values, chosen])]
    .filter(Boolean)
    .map((value) => (value === COLLISION.value ? COLLISION : verdictFor(value)))
    .sort((a, b) => a.rank - b.rank || a.value.localeCompare(b.value))
    .map(({ value, label, tone }) =>
      element(
        "button",
        { "data-key": value, "data-tone": tone, "aria-pressed": String(value === chosen) },
        element("b", {}, String(values.filter((each) => each === value).length)),
        ` ${label}`,
      ),
    );
  patch(byId("chips"), chips);
}

/** The columns depend on `all` the rows, so that they stay put while the filter changes. */
function drawTable(shown: readonly Row[], all: readonly Row[]): void {
  const before = [...body.children];
  const nodes = shown.map(({ node }) => node);
  keepPlace(before, arrange(body, nodes));
  table.hidden = shown.length === 0;
  for (const column of OPTIONAL_COLUMNS) {
    const isUsed = all.some(({ node }) => node.querySelector(`.${column} > *`));
    table.classList.toggle(`no-${column}`, !isUsed);
  }
}
