/** Writes the file of a Claude Code session that works in `folder`. By default it is running, and waits. */
export function claudeSession(
  box,
  folder,
  { id = "one", home = "home", at = Date.now(), ...more } = {},
) {
  const session = { pid: process.pid, sessionId: id, cwd: box.path(folder), status: "waiting" };
  const times = { startedAt: at, statusUpdatedAt: at };
  box.write(`${home}/.claude/sessions`, {
    [`${id}.json`]: JSON.stringify({ ...session, ...times, ...more }),
  });
}
