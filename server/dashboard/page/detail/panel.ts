import type { Connection } from "../connection.js";
import { byId, showMessage, showDisabled, folded } from "../dom.js";
import type { Fleet, JoinedAgent } from "../fleet.js";
import { patch } from "../patch.js";
import { listenToCopyButtons } from "./copy.js";
import { drawFields } from "./fields.js";
import { drawHistory } from "./history.js";
import { summaryOf } from "./summary.js";
import { FieldLoader, HistoryPager } from "./loaders.js";

const dialog = byId("detail", HTMLDialogElement);

/** The dialog with one agent's details. */
export class Panel {
  private id = "";
  private content?: OpenAgent;

  /** `onClose` is called when the reader asks to close it. */
  constructor(
    private readonly connection: Connection,
    onClose: () => void,
  ) {
    byId("newer").addEventListener("click", () => this.content?.history.turn(-1));
    byId("older").addEventListener("click", () => this.content?.history.turn(1));
    byId("refresh").addEventListener("click", () => this.content?.refresh());
    byId("close").addEventListener("click", onClose);
    dialog.addEventListener("cancel", onClose);
    dialog.addEventListener("mousedown", ({ target, offsetX }) => {
      // A click on the backdrop has the dialog as its target, and lies to the dialog's left.
      if (target === dialog && offsetX < 0) onClose();
    });
    listenToCopyButtons(dialog);
  }

  /** Shows the agent with this id, or with an empty id closes. */
  draw(id: string, fleet: Fleet): void {
    const listed = fleet.agents.find((each) => each.id === id);
    const agent = listed?.deleted ? undefined : listed;
    if (id !== this.id || !agent) {
      this.content?.close();
      this.content = undefined;
    }
    if (id !== this.id || listed) showMessage(byId("detail-name"), listed?.name ?? "Agent");
    this.id = id;

    if (agent) (this.content ??= new OpenAgent(id, this.connection)).show(agent);
    else showMessage(byId("detail-problem"));
    byId("detail-content").hidden = byId("refresh").hidden = !agent;
    const absence = fleet.hasLoaded(["status"])
      ? `It is gone: ${listed?.deleted ?? "this workspace is no longer listed"}.`
      : "Loading…";
    showMessage(byId("detail-absent"), agent ? "" : absence);

    if (!id) dialog.close();
    else if (!dialog.open) open();
  }
}

function open(): void {
  dialog.showModal();
  dialog.scrollTo(0, 0);
  ignoreRestOfDoubleClick();
}

/** The second click of a double-click on a row lands on the backdrop, or on whatever has opened. */
function ignoreRestOfDoubleClick(): void {
  const done = new AbortController();
  const intercept = (event: MouseEvent) => {
    if (event.detail > 1) {
      event.preventDefault();
      event.stopImmediatePropagation();
    } else {
      done.abort();
    }
  };
  for (const type of ["mousedown", "click"] as const) {
    dialog.addEventListener(type, intercept, { capture: true, signal: done.signal });
  }
}

/** The panel's content while it shows one agent. */
class OpenAgent {
  readonly fields: FieldLoader;
  readonly history: HistoryPager;
  private readonly closing = new AbortController();
  private agent?: JoinedAgent;

  constructor(
    id: string,
    private readonly connection: Connection,
  ) {
    this.fields = new FieldLoader(id, () => this.draw());
    this.history = new HistoryPager(id, this.closing.signal, () => this.draw());
    connection.subscribe("fields", this.fields);
  }

  /** Shows the agent's row at once, and loads its history again if the row is a new one. */
  show(agent: JoinedAgent): void {
    if (agent === this.agent) return;
    this.agent = agent;
    this.history.reload();
    this.draw();
  }

  refresh(): void {
    this.fields.refresh();
    this.connection.hurry();
    this.history.reload();
    this.draw();
  }

  close(): void {
    this.closing.abort();
    this.connection.subscribe("fields", undefined);
  }

  private draw(): void {
    if (this.closing.signal.aborted || !this.agent) return;
    const { fields, about, isRefreshing } = this.fields;
    const { spec, attach } = about;
    const problem =
      this.fields.problem ?? this.history.problem ?? this.history.answer?.error ?? spec?.error;
    showMessage(byId("detail-problem"), problem && `Could not load this: ${problem}`);
    byId("refresh").textContent = isRefreshing ? "Refreshing…" : "Refresh";
    showDisabled(byId("refresh"), isRefreshing);
    patch(
      byId("detail-summary"),
      summaryOf(this.agent, attach, (name) => fields.get(name)?.reading),
    );
    patch(byId("spec"), spec?.text && folded("spec", spec.text));
    drawHistory(this.history.answer);
    drawFields([...fields.values()]);
  }
}
