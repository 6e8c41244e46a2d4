import type { TaskPage } from "../../../../core/shapes/fleet.js";
import { age, byId, directionOf, element, link, showDisabled, type Content } from "../dom.js";
import { state } from "../labels.js";
import { patch } from "../patch.js";

let shownPage: number | undefined;

export function drawHistory(answer: TaskPage | undefined): void {
  const { page = 1, total_pages: pages = 0 } = answer ?? {};
  patch(byId("history"), answer && itemsOf(answer));
  byId("pages").hidden = pages < 2;
  byId("page").textContent = `${page} of ${pages}`;
  showDisabled(byId("newer"), page <= 1);
  showDisabled(byId("older"), page >= pages);
  // The buttons are below the page, whose start is then often out of sight.
  if (answer && shownPage && page !== shownPage)
    byId("history-title").scrollIntoView({ block: "nearest" });
  shownPage = answer?.page;
}

function itemsOf({ tasks, total_count: total }: TaskPage): Content {
  if (total === 0) {
    const command = element("code", {}, "fleetmeta init hooks PROGRAM --install");
    return element("li", { class: "quiet" }, "No reports yet. ", command, " sets them up.");
  }
  return tasks.map(({ state: word, message, uri, created_at: time }) =>
    element(
      "li",
      { "data-key": time },
      state(word),
      element("span", { dir: directionOf(message) }, link(uri, message || (uri ?? ""))),
      age(time),
    ),
  );
}
