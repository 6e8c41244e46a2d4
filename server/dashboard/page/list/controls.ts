import type { Address } from "../address.js";
import { byId, closest } from "../dom.js";
import type { JoinedAgent } from "../fleet.js";
import { isNamed } from "./rows.js";

const input = byId("filter", HTMLInputElement);

/** Connects the filter, the chips, the rows and the keyboard to the address. */
export function listenToControls(address: Address, shown: () => readonly JoinedAgent[]): void {
  function narrow(change: { filter?: string; attention?: string }): void {
    address.change(change);
    scrollTo(0, 0);
  }

  function clear(): void {
    address.change({ filter: "", attention: "" });
    focusRow(closest(document.activeElement, "#rows tr"));
  }

  /** Opens the agent that the filter leaves no doubt about, or else goes to the first. */
  function accept(): void {
    const [first, second] = shown();
    focusRow(byId("rows").firstElementChild);
    if (first && (!second || isNamed(first, input.value))) address.change({ agent: first.id });
  }

  input.addEventListener("input", () => narrow({ filter: input.value }));
  byId("chips").addEventListener("click", ({ target }) => {
    const value = closest(target, "button")?.dataset.key;
    if (value) narrow({ attention: value === address.view.attention ? "" : value });
  });
  byId("clear").addEventListener("click", () => {
    clear();
    input.focus();
  });
  byId("rows").addEventListener("click", (event) => {
    const row = chosenRow(event);
    row?.querySelector("button")?.focus({ preventScroll: true });
    if (row) address.change({ agent: row.dataset.id });
  });

  trackCursor();
  const everywhere = { ArrowDown: moveDown, Escape: clear };
  listenToKeys(
    { ...everywhere, Enter: accept },
    { ...everywhere, j: moveDown, k: moveUp, ArrowUp: moveUp, "/": () => input.focus() },
  );
}

/** None for a click on a link, one that ends a selection, or the second of a double-click. */
function chosenRow({ target, detail: clicks }: MouseEvent): HTMLElement | null {
  const isSelecting = !closest(target, "button") && getSelection()?.isCollapsed === false;
  return clicks > 1 || isSelecting || closest(target, "a, [data-seen]")
    ? null
    : closest(target, "tr");
}

type Shortcuts = Partial<Record<string, () => void>>;

function listenToKeys(inFilter: Shortcuts, elsewhere: Shortcuts): void {
  document.addEventListener("keydown", (event) => {
    const { key, target, ctrlKey, metaKey, altKey, isComposing } = event;
    if (ctrlKey || metaKey || altKey || isComposing) return;
    if (closest(target, "form") || document.querySelector("dialog[open]")) return;
    const action = (target === input ? inFilter : elsewhere)[key];
    if (!action) return;
    event.preventDefault();
    action();
  });
}

const body = byId("rows");
/** The row that last had the focus. */
let current: Element | null = null;
/** Where that row was, if it has since moved or gone: above `below`, or with null at the end. */
let gap: { below: Element | null } | undefined;

function trackCursor(): void {
  document.addEventListener("focusin", ({ target }) => {
    const row = closest(target, "#rows tr");
    if (row === current || closest(target, "dialog")) return;
    current = row;
    gap = undefined;
  });
}

/** Keeps the reader's place when the rows, which were in the order `before`, are arranged anew. */
export function keepPlace(before: readonly Element[], unmoved: ReadonlySet<Node>): void {
  const anchor = gap ? gap.below : current;
  if (!anchor || unmoved.has(anchor) || !before.includes(anchor)) return;
  gap = { below: before.slice(before.indexOf(anchor)).find((row) => unmoved.has(row)) ?? null };
}

/** Does nothing without a row. */
function focusRow(row: Element | null): void {
  if (!row) return;
  gap = undefined;
  row.querySelector("button")?.focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
}

function moveDown(): void {
  if (gap) focusRow(gap.below ?? body.lastElementChild);
  else focusRow(current ? current.nextElementSibling : body.firstElementChild);
}

/** Above the first row comes the filter. */
function moveUp(): void {
  const below = gap ? gap.below : current;
  const row = gap && !below ? body.lastElementChild : below?.previousElementSibling;
  if (row) focusRow(row);
  else byId("filter").focus();
}
