import { nodesOf, type Content } from "./dom.js";

/** Nodes of one kind may stand for each other. `data-key` tells the items of a list apart. */
const kindOf = (node: Node) =>
  node instanceof HTMLElement
    ? JSON.stringify([node.tagName, node.className, node.dataset.key])
    : node.nodeName;

/**
 * Gives the parent this content, changing only what differs. The nodes that stay keep their focus,
 * selection and scroll position.
 */
export function patch(parent: Node, content: Content): void {
  const reusable = new Map<string, Node[]>();
  for (const child of parent.childNodes) {
    const kind = kindOf(child);
    reusable.set(kind, [...(reusable.get(kind) ?? []), child]);
  }
  const children = nodesOf(content).map((wanted) => {
    const existing = reusable.get(kindOf(wanted))?.shift();
    if (existing && !existing.isEqualNode(wanted)) update(existing, wanted);
    return existing ?? wanted;
  });
  arrange(parent, children);
}

function update(node: Node, wanted: Node): void {
  if (!(node instanceof Element && wanted instanceof Element)) {
    node.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) {
    // Whether a fold is open is the reader's choice.
    if (name !== "open" && !wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) node.setAttribute(name, value);
  patch(node, [...wanted.childNodes]);
}

/** The last node of a run of nodes that are already in order. */
interface Run {
  node: Node;
  position: number;
  previous?: Run;
}

/** Sets the parent's children, moving as few as it can. Returns those that did not have to move. */
export function arrange(parent: Node, nodes: readonly Node[]): Set<Node> {
  const wanted = new Set(nodes);
  for (const child of [...parent.childNodes]) if (!wanted.has(child)) child.remove();
  const unmoved = longestOrderedRun(nodes, [...parent.childNodes]);
  let next: Node | null = null;
  for (const node of nodes.toReversed()) {
    if (!unmoved.has(node)) move(parent, node, next);
    next = node;
  }
  return unmoved;
}

/** The largest set of nodes that have the same order in both lists. */
function longestOrderedRun(nodes: readonly Node[], present: readonly Node[]): Set<Node> {
  const positions = new Map(present.map((node, position) => [node, position]));
  /** For each length, the run that ends earliest. */
  const runs: Run[] = [];
  for (const node of nodes) {
    const position = positions.get(node);
    if (position === undefined) continue;
    const index = runs.findLastIndex((run) => run.position < position);
    runs[index + 1] = { node, position, previous: runs[index] };
  }
  const longest = new Set<Node>();
  for (let run = runs.at(-1); run; run = run.previous) longest.add(run.node);
  return longest;
}

/** The browser drops the focus and the selection inside a node that moves, so this restores them. */
function move(parent: Node, node: Node, next: Node | null): void {
  if (!node.isConnected) return void parent.insertBefore(node, next);
  const focused = document.activeElement;
  const selection = getSelection();
  const { anchorNode, anchorOffset = 0, focusNode, focusOffset = 0 } = selection ?? {};
  parent.insertBefore(node, next);
  if (focused instanceof HTMLElement && node.contains(focused)) {
    focused.focus({ preventScroll: true });
  }
  if (anchorNode && focusNode && node.contains(anchorNode) && node.contains(focusNode)) {
    selection?.setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
  }
}
