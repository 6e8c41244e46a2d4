/** What the reader has chosen to see. An empty string is no choice. */
export interface View {
  filter: string;
  /** The one verdict to show, or `collision`. */
  attention: string;
  /** The id of the agent whose details are open. */
  agent: string;
}

/** The state of a history entry that was added for the details, and so has the list behind it. */
const ADDED = "details";

function readView(): View {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const get = (name: keyof View) => parameters.get(name) ?? "";
  return { filter: get("filter"), attention: get("attention"), agent: get("agent") };
}

/** Keeps the view in the address's fragment, so that a reload keeps it and Back closes the details. */
export class Address {
  view = readView();
  /** `history.back()` takes a moment, and what is written meanwhile would be lost. */
  private goingBack = false;

  constructor(private readonly onChange: () => void) {
    addEventListener("popstate", () => {
      if (this.goingBack) {
        this.goingBack = false;
        this.write();
      } else {
        this.view = readView();
        onChange();
      }
    });
  }

  change(change: Partial<View>): void {
    this.view = { ...this.view, ...change };
    this.onChange();
    if (!this.goingBack) this.write();
  }

  private write(): void {
    const url = new URL(location.href);
    const chosen = Object.entries({ ...this.view }).filter(([, value]) => value);
    url.hash = new URLSearchParams(chosen).toString();
    if (this.view.agent && !readView().agent) {
      history.pushState(ADDED, "", url);
    } else if (!this.view.agent && history.state === ADDED) {
      this.goingBack = true;
      history.back();
    } else {
      history.replaceState(history.state, "", url);
    }
  }
}
