// The one place where tests reach a host's inner services. Use it only for what no public entry
// point shows, such as the number of watches.
import { Clock } from "../../dist/core/base/clock.js";
import { Settings } from "../../dist/core/config/settings.js";
import { Watcher } from "../../dist/core/engine/watcher.js";
import { Content } from "../../dist/core/features/content/content.js";
import { Doctor } from "../../dist/core/features/diagnostics/doctor.js";
import { Explainer } from "../../dist/core/features/diagnostics/explainer.js";
import { Management } from "../../dist/core/features/management/management.js";
import { Statuses } from "../../dist/core/status/statuses.js";
import { Trust } from "../../dist/core/features/trust/trust.js";
import { Changes } from "../../dist/core/fleet/changes.js";
import { Fleet } from "../../dist/core/fleet/fleet.js";
import { Waiting } from "../../dist/core/fleet/waiting.js";
import { PluginCalls } from "../../dist/core/plugins/plugin-calls.js";
import { Runtime } from "../../dist/core/runtime.js";
import { Snapshots } from "../../dist/core/storage/snapshots.js";
import { WorkspaceIndex } from "../../dist/core/workspaces/workspace-index.js";
import { forgeSupport, loadBuiltIns } from "../../dist/server/app/built-ins.js";
import { appOf } from "../../dist/server/embed/host.js";
import { drainFileEvents } from "./sandbox.js";

export { readKernelLimits } from "../../dist/core/watch/kernel.js";
export { startApp } from "../../dist/server/app/start.js";

const SERVICES = {
  changes: Changes,
  content: Content,
  doctor: Doctor,
  explainer: Explainer,
  fleet: Fleet,
  management: Management,
  pluginCalls: PluginCalls,
  settings: Settings,
  snapshots: Snapshots,
  statuses: Statuses,
  trust: Trust,
  waiting: Waiting,
  watcher: Watcher,
  workspaceIndex: WorkspaceIndex,
};

/** Getters, so that only the services that a test uses are created. */
function servicesOf(runtime) {
  const services = { get: (service) => runtime.get(service) };
  for (const [name, service] of Object.entries(SERVICES)) {
    Object.defineProperty(services, name, { get: () => runtime.get(service) });
  }
  return services;
}

/** The inner services of a host from `box.host()`. */
export const internalsOf = (host) => servicesOf(appOf(host).runtime);

/** The inner services of a new host that takes `limits` for the kernel's limits on watching. */
export async function internalsWithLimits(t, box, options, limits) {
  await drainFileEvents();
  const inBox = { cwd: box.dir, env: box.env, logLevel: "silent", ...options };
  const runtime = await Runtime.start(
    await loadBuiltIns(),
    { ...inBox, forges: forgeSupport() },
    limits,
  );
  t.teardown(() => runtime.dispose());
  return servicesOf(runtime);
}

/** The inner services of a new host whose clock a test can move, in the ways that `time` offers. */
export async function internalsWithClock(t, box, options) {
  const ahead = { monotonic: 0, wall: 0 };
  let read = () => performance.now();
  let readWall = () => Date.now();
  const clock = new Clock({
    monotonic: () => read() + ahead.monotonic,
    wall: () => readWall() + ahead.wall,
  });
  const time = {
    pass: (milliseconds) => ((ahead.monotonic += milliseconds), (ahead.wall += milliseconds)),
    sleep: (milliseconds) => (ahead.wall += milliseconds),
    /** From now on each reading is only a little later than the last. */
    stop(now = read(), wall = readWall()) {
      read = () => (now += 1e-6);
      readWall = () => wall;
    },
    setBack: (milliseconds) => (ahead.wall -= milliseconds),
  };
  return Object.assign(await internalsWithLimits(t, box, { ...options, clock }), { time });
}
export { Matches } from "../../dist/plugins/features/notify/matches.js";
export { messageAbout } from "../../dist/plugins/features/notify/message.js";
export { Deliveries } from "../../dist/plugins/features/notify/deliveries.js";
