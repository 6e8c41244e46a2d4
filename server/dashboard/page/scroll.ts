// The browser restores a scroll position only while the page loads, which is before it has any rows.
import { byId } from "./dom.js";

const STORAGE_KEY = "fleetmeta-scroll";
const LONGEST_LOAD_MS = 30_000;

/** After a reload, keeps the list and the panel where they were, until the reader does something. */
export function keepScrollPosition(): void {
  const scrollers = [document.documentElement, byId("detail")];
  addEventListener("pagehide", () => {
    const tops = scrollers.map(({ scrollTop }) => scrollTop);
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(tops));
  });

  const [visit] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  const saved = visit?.type !== "navigate" && sessionStorage.getItem(STORAGE_KEY);
  if (!saved) return;
  const tops = JSON.parse(saved) as number[];
  const growth = new ResizeObserver(() => {
    scrollers.forEach((scroller, index) => (scroller.scrollTop = tops[index] ?? 0));
  });
  growth.observe(document.body);
  growth.observe(byId("detail-content"));
  const stop = () => growth.disconnect();
  for (const type of ["wheel", "pointerdown", "keydown"])
    addEventListener(type, stop, { once: true });
  // Dragging a scroll bar raises none of those.
  setTimeout(stop, LONGEST_LOAD_MS);
}
