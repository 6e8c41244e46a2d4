import { startOf } from "../../../core/base/graphemes.js";

/** A terminal's colour and cursor codes, and its links and titles. */
// eslint-disable-next-line no-control-regex
const TERMINAL_CODES = /\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|\([A-Z])/g;
/** Controls that reverse the words after them, and the halves of characters that were cut in two. */
const DISRUPTIVE = /[\u202a-\u202e\u2066-\u2069\p{Cs}]/gu;
/** No script needs more marks on one letter, and they pile up over the lines above and below. */
const STACKED_MARKS = /(\p{M}{4})\p{M}+/gu;
const RIGHT_TO_LEFT = /[\p{sc=Hebrew}\p{sc=Arabic}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u;
const SECONDS = Object.entries({ d: 86_400, h: 3600, m: 60 });
const TICK_MS = 5000;
const MOST_LINES = 12;
const MOST_CHARACTERS = 1500;
const PREVIEW_LENGTH = 120;

/** Strings become text, never HTML. Empty strings, null, undefined and false are skipped. */
export type Content = Node | string | false | null | undefined | readonly Content[];

export function nodesOf(content: Content): Node[] {
  if (!content) return [];
  if (typeof content === "string") return [new Text(printable(content))];
  return content instanceof Node ? [content] : content.flatMap(nodesOf);
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Record<string, string | undefined>,
  ...content: Content[]
): HTMLElementTagNameMap[Tag] {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...nodesOf(content));
  return node;
}

/** An element of index.html. */
export function byId(id: string): HTMLElement;
export function byId<T extends HTMLElement>(id: string, type: new () => T): T;
export function byId(id: string, type: new () => HTMLElement = HTMLElement): HTMLElement {
  const node = document.getElementById(id);
  if (node instanceof type) return node;
  throw new Error(`The page has no ${type.name} with the id ${id}`);
}

/** The element around an event's target that matches the selector. */
export const closest = (target: EventTarget | null, selector: string) =>
  target instanceof Element ? target.closest<HTMLElement>(selector) : null;

export const isWebAddress = (address: unknown): address is string =>
  typeof address === "string" && /^https?:\/\/\S+$/i.test(address);

/** A link if the address is http or https, and otherwise the text alone. */
export function link(address: unknown, text: string): Content {
  if (!isWebAddress(address)) return text;
  return element("a", { href: address, target: "_blank", rel: "noopener noreferrer" }, text);
}

/** A block of someone's own words, which reads in the direction of its language. */
export const prose = (className: string, text: string | null | undefined): Content =>
  text && element("div", { class: className, dir: directionOf(text) }, text);

/** Items side by side, or nothing when there are none. */
export function line(...content: Content[]): Content {
  const node = element("div", { class: "line" }, content);
  return node.hasChildNodes() && node;
}

export const quiet = (...content: Content[]) => element("span", { class: "quiet" }, content);

/** Shows the message in the node, or hides the node when there is none. */
export function showMessage(node: HTMLElement, message = ""): void {
  const text = printable(message);
  // A screen reader announces an alert again whenever its text is set.
  if (node.textContent !== text) node.textContent = text;
  node.hidden = !text;
}

/** Unlike `disabled`, this leaves the focus on the button. Its listener must ignore clicks. */
export function showDisabled(button: HTMLElement, disabled: boolean): void {
  button.ariaDisabled = String(disabled);
}

/** The text without what would disturb the text around it. */
export const printable = (text: string) =>
  text.replace(TERMINAL_CODES, "").replace(DISRUPTIVE, "").replace(STACKED_MARKS, "$1");

/** A string as it is, and any other value as JSON. */
export const textOf = (value: unknown) =>
  typeof value === "string" ? value : JSON.stringify(value);

/** Such as `1 file` or `2,000 files`. */
export const count = (number: number, noun: string) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function shorten(text: string, length: number): string {
  const plain = printable(text);
  return plain.length > length ? `${startOf(plain, length)}…` : plain;
}

/** Joins those of the facts that are known. */
export const joinFacts = (...facts: unknown[]) => facts.filter(Boolean).map(textOf).join(" · ");

/**
 * `auto` alone goes by the first letter, which is wrong for Hebrew that starts with `npm`, and for
 * English that starts with a Hebrew file name. So it decides only where the words do not.
 */
export function directionOf(text: string): "rtl" | "ltr" | "auto" {
  if (!RIGHT_TO_LEFT.test(text)) return "auto";
  const words = text.split(/\s+/).filter((word) => /\p{L}/u.test(word));
  const share = words.filter((word) => RIGHT_TO_LEFT.test(word)).length / words.length;
  if (share >= 1 / 2) return "rtl";
  return share < 1 / 4 ? "ltr" : "auto";
}

function ageOf(time: string): string {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [unit, length] = SECONDS.find(([, each]) => seconds >= each) ?? [];
  return length ? `${Math.floor(seconds / length)}${unit ?? ""} ago` : "just now";
}

/** A `<time>` element such as "4m ago". */
export function age(time: string): HTMLElement {
  return element("time", { datetime: time, title: new Date(time).toLocaleString() }, ageOf(time));
}

export function keepAgesCurrent(): void {
  setInterval(() => {
    for (const node of document.querySelectorAll("time")) {
      const text = ageOf(node.dateTime);
      if (node.textContent !== text) node.textContent = text;
    }
  }, TICK_MS);
}

export const isLong = (text: string) =>
  text.length > MOST_CHARACTERS || text.split("\n").length > MOST_LINES;

/** The text, or if it is long, its start and size, which open to show the rest. */
export function folded(className: string, text: string): Content {
  if (!isLong(text)) return prose(className, text);
  const lines = text.trim().split("\n");
  const size = lines.length > 1 ? count(lines.length, "line") : count(text.length, "character");
  const preview = shorten(lines[0] ?? "", PREVIEW_LENGTH);
  return element(
    "details",
    { class: className },
    element("summary", {}, preview, " ", quiet(`(${size})`)),
    element("pre", { tabindex: "0" }, text),
  );
}
