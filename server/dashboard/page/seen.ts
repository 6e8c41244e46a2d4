import { byId, closest, element, showMessage, type Content } from "./dom.js";
import { isUnseen, type JoinedAgent } from "./fleet.js";
import { explain, request } from "./request.js";

export const seenButton = (agent: JoinedAgent): Content =>
  isUnseen(agent) && element("button", { class: "seen", "data-seen": agent.id }, "Mark as seen");

/** `onSeen` is called once the server has recorded it. */
export function listenToSeenButtons(onSeen: () => void): void {
  document.addEventListener("click", ({ target }) => {
    const id = closest(target, "[data-seen]")?.dataset.seen;
    if (!id) return;
    const problem = byId(closest(target, "dialog") ? "detail-problem" : "problem");
    request(`agents/${id}/seen`, {}, "POST").then(onSeen, (error: unknown) =>
      showMessage(problem, `Could not mark it as seen: ${explain(error)}`),
    );
  });
}
