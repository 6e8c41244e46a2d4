import { fewOf } from "../../../core/base/causes.js";
import { byId, printable, showMessage, shorten } from "./dom.js";
import { isUnknown, isUnseen, needsSomeone, type JoinedAgent } from "./fleet.js";

const STORAGE_KEY = "fleetmeta-notify";
/** More agents than this at once get one notification between them. */
const MOST_AT_ONCE = 3;
const BODY_LENGTH = 300;

const button = byId("notify");

/** Browsers offer notifications only to a page from localhost or over https. */
const isSupported = () => isSecureContext && "Notification" in window;
const isOn = () =>
  isSupported() && Notification.permission === "granted" && !!localStorage.getItem(STORAGE_KEY);

/** Differs for each verdict, each end of a turn, and each question, even one in the same words. */
function needOf(agent: JoinedAgent): string {
  const { verdict, reason, status, status_since, current_task } = agent;
  const question = status === "waiting" && [current_task, status_since];
  return JSON.stringify([verdict?.value, question, isUnseen(agent) && reason]);
}

/** Tells the reader, if they have asked for it, when an agent starts to need someone. */
export class Notifications {
  /** What each agent was last known to need, by id. Undefined until the fleet has loaded. */
  private needs?: Map<string, string | undefined>;

  constructor(private readonly open: (id: string) => void) {
    button.addEventListener("click", () => void this.toggle());
    addEventListener("storage", () => this.draw());
    this.draw();
  }

  /** A verdict that is in doubt for a while, and then is the same again, is no news. */
  update(agents: readonly JoinedAgent[]): void {
    const before = this.needs;
    const known = (agent: JoinedAgent) =>
      agent.pending || isUnknown(agent.verdict) ? before?.get(agent.id) : needOf(agent);
    this.needs = new Map(agents.map((agent) => [agent.id, known(agent)]));
    if (!before) return;
    const news = agents.filter(
      ({ id, verdict }) => needsSomeone(verdict) && this.needs?.get(id) !== before.get(id),
    );
    if (news.length > 0 && isOn()) this.announce(news);
  }

  private announce(agents: readonly JoinedAgent[]): void {
    if (agents.length > MOST_AT_ONCE) {
      this.show(`${agents.length} agents need you`, fewOf(agents.map(({ name }) => name)));
      return;
    }
    for (const { id, name, verdict, reason = "" } of agents) {
      this.show(`${name}: ${verdict?.label ?? ""}`, reason, id);
    }
  }

  private show(title: string, body: string, id?: string): void {
    // Tabs that send the same tag make one notification. `renotify` lets a later one alert again.
    const options = { body: shorten(body, BODY_LENGTH), tag: id ?? title, renotify: true };
    const notification = new Notification(printable(title), options);
    notification.addEventListener("click", () => {
      focus();
      if (id) this.open(id);
      notification.close();
    });
  }

  private async toggle(): Promise<void> {
    if (isOn()) localStorage.removeItem(STORAGE_KEY);
    else showMessage(byId("problem"), await this.turnOn());
    this.draw();
  }

  /** Returns why it cannot, if it cannot. */
  private async turnOn(): Promise<string | undefined> {
    if (!isSupported())
      return "This browser notifies only from localhost or over https, if at all.";
    if ((await Notification.requestPermission()) !== "granted") {
      return "The browser blocks notifications from this page; allow them in its site settings.";
    }
    try {
      this.show("Notifications are on", "You will hear when an agent starts to need you.");
    } catch {
      // Chrome on Android grants the permission, and then refuses to make one.
      return "This browser shows no notifications from a page.";
    }
    localStorage.setItem(STORAGE_KEY, "on");
    return undefined;
  }

  private draw(): void {
    button.ariaPressed = String(isOn());
  }
}
