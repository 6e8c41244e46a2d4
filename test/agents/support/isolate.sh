#!/usr/bin/env bash
# Runs a command in Linux namespaces of its own. It has no network but loopback, sees no other
# process, and leaves none behind, not even a daemon.
set -euo pipefail

if [ $$ != 1 ]; then
  as_root=$([ "$(id -u)" = 0 ] || echo --map-root-user)
  # In a session from outside, process 1 would look like that of a sandbox.
  exec unshare $as_root --net --pid --fork --kill-child --mount-proc setsid bash "$0" "$@"
fi

PATH="$PATH:/usr/sbin" ip link set lo up
# The programs read these machine-wide settings whatever their home folder is.
for folder in /etc/{claude-code,codex,gemini-cli,opencode}; do
  [ ! -d "$folder" ] || mount -t tmpfs none "$folder"
done
# As on macOS, fleetmeta must then use ps and lsof. They, and tmux with the programs in it, keep /proc.
if [ -n "${FLEETMETA_TEST_WITHOUT_PROC-}" ]; then
  wrappers=$FLEETMETA_TEST_WITHOUT_PROC
  for program in ps lsof tmux; do
    cat >"$wrappers/$program" <<SCRIPT
#!/bin/sh
exec unshare --mount sh -c 'mount -t proc proc /proc && exec "\$@"' sh $(command -v $program) "\$@"
SCRIPT
    chmod +x "$wrappers/$program"
  done
  PATH=$wrappers:$PATH
  mount -t tmpfs none /proc
fi
# This shell stays as process 1, to reap orphans.
FLEETMETA_TEST_ISOLATED=1 "$@" &
wait $!
