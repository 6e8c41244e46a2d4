import { arrange, byId, element, textOf } from "./dom.js";
import { verdictOf, VERDICTS } from "./verdicts.js";

const input = byId("filter");
/** The verdict whose chip is pressed, if one is. */
let chosen;

const chips = new Map(
  VERDICTS.map((verdict) => [
    verdict,
    element("button", { "data-tone": verdict.tone }, element("b", {}), ` ${verdict.label}`),
  ]),
);

function searchText(agent) {
  const { name, project, role, status, current_task, metadata } = agent;
  const number = metadata.pull_request_number && `#${metadata.pull_request_number}`;
  const values = [name, project, role, status, current_task, number, verdictOf(agent)?.label];
  return [...values, ...Object.values(metadata)]
    .filter(Boolean)
    .map(textOf)
    .join("\n")
    .toLowerCase();
}

/** The agents that have the chosen verdict, and every typed word somewhere in their row. */
export function filtered(agents) {
  const words = input.value.toLowerCase().match(/\S+/g) ?? [];
  return agents
    .filter((agent) => !chosen || verdictOf(agent) === chosen)
    .filter((agent) => words.every((word) => searchText(agent).includes(word)));
}

/** One chip for each verdict that some agent has, with its count. */
export function drawChips(agents) {
  const shown = [...chips].flatMap(([verdict, chip]) => {
    const count = agents.filter((agent) => verdictOf(agent) === verdict).length;
    chip.firstChild.textContent = count;
    chip.setAttribute("aria-pressed", verdict === chosen);
    return count > 0 || verdict === chosen ? chip : [];
  });
  arrange(byId("chips"), shown);
}

export function onFilter(redraw) {
  input.addEventListener("input", redraw);
  for (const [verdict, chip] of chips) {
    chip.addEventListener("click", () => {
      chosen = chosen === verdict ? undefined : verdict;
      redraw();
    });
  }
  byId("clear").addEventListener("click", () => {
    chosen = undefined;
    input.value = "";
    input.focus();
    redraw();
  });
}
