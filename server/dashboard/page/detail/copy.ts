import { closest, element } from "../dom.js";

const FEEDBACK_MS = 2000;
const LABEL = "Copy";

/** What a button says just after a press, by its text. The panel may be drawn again meanwhile. */
const feedback = new Map<string, string>();

/** A line of text, with a button that copies it. `what` tells a screen reader which button it is. */
export function copyable(what: string, text: string): HTMLElement {
  const button = { "data-copy": text, "aria-label": `${LABEL} ${what}`, "aria-live": "polite" };
  return element(
    "div",
    { class: "copyable", "data-key": text },
    element("code", {}, text),
    element("button", button, feedback.get(text) ?? LABEL),
  );
}

export function listenToCopyButtons(container: HTMLElement): void {
  container.addEventListener("click", ({ target }) => {
    const button = closest(target, "[data-copy]");
    if (button) void copy(button);
  });
}

async function copy(button: HTMLElement): Promise<void> {
  const text = button.dataset.copy ?? "";
  try {
    await navigator.clipboard.writeText(text);
    button.textContent = "Copied";
  } catch {
    // A page from another machine over plain http has no clipboard, so the reader must copy.
    getSelection()?.selectAllChildren(button.previousElementSibling ?? button);
    button.textContent = "Selected; copy it";
  }
  feedback.set(text, button.textContent);
  setTimeout(() => {
    feedback.delete(text);
    button.textContent = LABEL;
  }, FEEDBACK_MS);
}
