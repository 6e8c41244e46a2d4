import { ProcessScan } from "../../agents/process-scan.js";
import { type AgentSession, type AgentState, type Machine } from "../../api/index.js";
import { inject, service } from "../../base/di.js";
import { isInside } from "../../base/files.js";
import { shellWord } from "../../base/shell-word.js";
import type { Job } from "../../engine/job.js";
import { Requests, type RequestOptions } from "../../engine/requests.js";
import { Runner } from "../../engine/runner.js";
import { Timeouts } from "../../engine/timeouts.js";
import { AgentFinder } from "../../status/agent-finder.js";
import { AgentStatus } from "../../status/agent-status.js";
import { WorkspaceFinder, type Target } from "../../workspaces/workspace-finder.js";
import { WorkspaceIndex } from "../../workspaces/workspace-index.js";
import { holding, type WorkspaceState } from "../../workspaces/workspace-state.js";
import {
  findPanes,
  listProcesses,
  runsProgram,
  type Pane,
  type Run,
  type TerminalProcess,
} from "./panes.js";

/** A shell command for a person's terminal. */
export interface TerminalCommand {
  line: string;
  /** It must be run on the workspace's machine, to which fleetmeta cannot open a terminal. */
  elsewhere?: boolean;
}

export interface AgentTerminal {
  tty: string;
  /** The program that was found on it. */
  program: string;
  /** Absent outside tmux. */
  pane?: Pane & { attach: TerminalCommand };
}

/** Where a person can talk to a workspace's agent. */
export interface Whereabouts {
  id: string;
  name: string;
  remote: boolean;
  /** Where the agent works, or last worked. */
  folder: string;
  /** `unknown` means that no session is known. The terminals are then the panes in the folder. */
  session: "running" | "ended" | "unknown";
  /** Why its last turn failed, if it did. */
  failure?: string;
  terminals: AgentTerminal[];
  /** Whether there is one terminal, and it is known to be the agent's. */
  certain: boolean;
  /** For a session that has ended, or that a server holds for no terminal. */
  resume?: TerminalCommand;
}

type Found = TerminalProcess & { folder?: string };

/** What was seen on a workspace's machine. */
interface Scene {
  /** The workspace's sessions that have not ended. */
  running: readonly AgentSession[];
  processes: ReadonlyMap<number, Found>;
  /** The processes that work in the workspace and have a terminal. */
  nearby: readonly Found[];
  panes: ReadonlyMap<string | undefined, Pane>;
}

/** Finds the terminal of a workspace's agent. It only looks: the caller goes there. */
@service({ perClient: true })
export class Terminals {
  constructor(
    @inject(Requests) private readonly requests: Requests,
    @inject(Runner) private readonly runner: Runner,
    @inject(Timeouts) private readonly timeouts: Timeouts,
    @inject(WorkspaceFinder) private readonly finder: WorkspaceFinder,
    @inject(WorkspaceIndex) private readonly index: WorkspaceIndex,
    @inject(AgentStatus) private readonly status: AgentStatus,
    @inject(AgentFinder) private readonly agents: AgentFinder,
    @inject(ProcessScan) private readonly scan: ProcessScan,
  ) {}

  async find(target: Target, options: RequestOptions): Promise<Whereabouts> {
    const workspace = await this.requests.run(options, (job) => this.finder.resolve(job, target));
    // A machine's earlier answers say nothing of where its processes are now.
    const forceRefresh = workspace.spec.replay !== undefined;
    return this.requests.run({ ...options, forceRefresh }, (job) =>
      this.runner.once(job, {
        // A transcript finds the job that reads it as a plugin's calls do.
        plugin: "attach",
        scope: workspace,
        timeout: this.timeouts.collection,
        cacheable: false,
        run: (own) => holding(workspace.machine, () => this.locate(own, workspace)),
      }),
    );
  }

  private async locate(job: Job, workspace: WorkspaceState): Promise<Whereabouts> {
    if (!workspace.located) await workspace.locate(job);
    const { id, name, remote, path } = workspace;
    const state = await this.status.of(job, workspace);
    const { sessions = [], failed, detail } = state;
    const running = sessions.filter(({ status }) => status !== "offline");
    const [first] = running;
    const run: Run = (command) =>
      workspace.call(job, command, (machine) => machine.exec(command, job));
    const last = first ? undefined : await this.endedIn(job, workspace, state);
    const isReopened =
      last && (await this.isReopened(job, workspace, run, last).catch(() => false));
    const ended = isReopened ? undefined : last;
    const about = {
      id,
      name,
      remote,
      folder: (first ?? ended)?.folder ?? path,
      ...(failed && { failure: detail }),
    };
    const resumeOf = ({ resumeCommand: line }: { resumeCommand?: string }) =>
      line ? commandOn(workspace, `cd ${shellWord(about.folder)} && ${line}`) : undefined;
    if (ended) {
      return { ...about, session: "ended", terminals: [], certain: false, resume: resumeOf(ended) };
    }

    const [processes, { own, doubt }] = await Promise.all([
      listProcesses(run),
      this.processesIn(job, workspace),
    ]);
    const nearby = own.flatMap(({ pid, program, folder }) => {
      const found = processes.get(pid);
      return found?.tty ? { ...found, program, folder } : [];
    });
    const ttys = [...nearby, ...running].map(({ pid = NaN }) => processes.get(pid)?.tty);
    const scene = { running, processes, nearby, panes: await findPanes(run, processes, ttys) };
    const { found, proven } = search(scene);
    if (doubt && found.length === 0) throw doubt;
    const terminals = [...new Map(found.map((each) => [each.tty ?? "", each]))].map(
      ([tty, { program }]) => {
        const pane = scene.panes.get(tty);
        return { tty, program, pane: pane && { ...pane, attach: attachTo(pane, workspace) } };
      },
    );
    const certain = proven && terminals.length === 1;
    // Resuming a headless run in mid-turn would set a second agent to work on its session.
    const resume =
      first && first.status !== "busy" && found.length === 0 ? resumeOf(first) : undefined;
    return { ...about, session: first ? "running" : "unknown", terminals, certain, resume };
  }

  /** A session that was closed in good order may have left nothing but its transcript. */
  private async endedIn(job: Job, workspace: WorkspaceState, state: AgentState) {
    const [last] = state.sessions ?? [];
    const mayRun = state.live === true || state.unreadable === true || state.status !== "unknown";
    if (last ? last.resumeCommand : mayRun) return last;
    return (await this.agents.resumable(job, workspace, last?.id)) ?? last;
  }

  /** Whether an ended session's program runs there again. It may write nothing until it is prompted. */
  private async isReopened(
    job: Job,
    workspace: WorkspaceState,
    run: Run,
    { resumeCommand = "" }: { resumeCommand?: string },
  ) {
    const [program] = resumeCommand.split(" ");
    if (!program) return false;
    const { own } = await this.processesIn(job, workspace);
    return runsProgram(
      run,
      own.flatMap(({ pid, terminal }) => (terminal ? pid : [])),
      program,
    );
  }

  /** Leaves out the processes of workspaces that lie inside this one. */
  private async processesIn(job: Job, workspace: WorkspaceState) {
    const { path } = workspace;
    const { processes, doubt } = await workspace.call(job, "processes", (machine) =>
      this.scan.visibleWithin(job, machine, path),
    );
    const inner = this.index.lastListed.filter(
      (other) =>
        other.machine === workspace.machine && other.path !== path && isInside(path, other.path),
    );
    const own = processes.filter(({ folder }) => !inner.some((it) => isInside(it.path, folder)));
    return { own, doubt };
  }
}

const stateOf = ({ status, failed, finished, suspended }: AgentSession) =>
  [status, !failed, !finished, !suspended].join();

/** The processes that may show the most urgent sessions, and whether more than a folder speaks for them. */
function search(scene: Scene): { found: Found[]; proven: boolean } {
  const { running, nearby, panes } = scene;
  const [first] = running;
  const urgent = running.filter((session) => first && stateOf(session) === stateOf(first));
  const found = urgent.flatMap((session) => showing(session, scene));
  if (found.length > 0) {
    // Two processes without a terminal, such as a daemon and a headless run, cannot both own one.
    const detached = running.filter(({ pid = NaN }) => !scene.processes.get(pid)?.tty);
    const hasRivals = (session: AgentSession) =>
      detached.includes(session) &&
      detached.some(({ program, pid }) => program === session.program && pid !== session.pid);
    return { found, proven: !urgent.some(hasRivals) };
  }
  if (first?.pid === undefined)
    return { found: nearby.filter(({ tty }) => panes.has(tty)), proven: false };
  return { found: running.flatMap((session) => showing(session, scene)), proven: false };
}

/**
 * A session's own process, if that has a terminal. Otherwise a server runs its turns, and the person
 * sits at a client: in the pane that the session names, or else any of that program in its folder.
 */
function showing(session: AgentSession, { running, processes, nearby, panes }: Scene): Found[] {
  const { pid = NaN, program = "", tmuxPane, folder } = session;
  const own = processes.get(pid);
  if (own?.tty && panes.has(own.tty)) return [own];
  const named = nearby.filter(({ tty }) => tmuxPane && panes.get(tty)?.id === tmuxPane);
  if (named.length > 0) return named;
  if (own?.tty) return [own];
  const taken = running.map((other) => processes.get(other.pid ?? NaN)?.tty);
  return nearby.filter(
    (client) =>
      client.program.split(/[^a-z]+/).includes(program) &&
      client.folder === (folder ?? client.folder) &&
      !taken.includes(client.tty),
  );
}

const attachTo = ({ socket, id }: Pane, workspace: WorkspaceState) =>
  commandOn(workspace, `tmux -S ${shellWord(socket)} attach-session -t ${id}`);

/** What runs a shell command on a workspace's machine. */
function commandOn({ machine, remote }: WorkspaceState, line: string): TerminalCommand {
  if (!remote) return { line };
  const login = machine.interactive?.(line);
  return login ? { line: lineOf(login) } : { line, elsewhere: true };
}

function lineOf({ program, args, cwd }: ReturnType<Required<Machine>["interactive"]>): string {
  const line = [program, ...args].map(shellWord).join(" ");
  return cwd === undefined ? line : `(cd ${shellWord(cwd)} && ${line})`;
}

/** Quotes only what needs it, since a person reads these commands. */
