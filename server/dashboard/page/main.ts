import { PART_NAMES } from "../parts.js";
import { Address } from "./address.js";
import { Panel } from "./detail/panel.js";
import { keepAgesCurrent, byId, showMessage } from "./dom.js";
import { Fleet, type JoinedAgent, type PartUpdate } from "./fleet.js";
import { drawHeader } from "./header.js";
import { listenToControls } from "./list/controls.js";
import { drawList } from "./list/list.js";
import { Connection } from "./connection.js";
import { Notifications } from "./notifications.js";
import { keepScrollPosition } from "./scroll.js";
import { listenToSeenButtons } from "./seen.js";
import { usageSubscriber } from "./usage.js";

const fleet = new Fleet();
const address = new Address(draw);
const connection = new Connection(draw);
const panel = new Panel(connection, () => address.change({ agent: "" }));
const notifications = new Notifications((agent) => address.change({ agent }));
let shown: readonly JoinedAgent[] = [];

function draw(): void {
  const { view } = address;
  const input = byId("filter", HTMLInputElement);
  if (input.value !== view.filter) input.value = view.filter;
  drawHeader(fleet, connection);
  shown = drawList(fleet, view);
  // The panel would cover the form that asks for the token.
  panel.draw(connection.state === "locked" ? "" : view.agent, fleet);
  if (connection.state === "live") notifications.update(fleet.agents);
}

for (const part of PART_NAMES) {
  connection.subscribe(part, {
    receive: (update?: PartUpdate) => update && fleet.apply(part, update),
  });
}
connection.subscribe("usage", usageSubscriber);
// Why a button did nothing stays in the header until the next click.
addEventListener("click", () => showMessage(byId("problem")), { capture: true });
listenToSeenButtons(() => connection.hurry());
keepScrollPosition();
listenToControls(address, () => shown);
keepAgesCurrent();
draw();
void connection.run();
