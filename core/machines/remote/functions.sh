# shellcheck shell=sh
# The shell functions that answer requests on a remote machine. Each takes the request's id first.
# script.ts sets fm_mark, the delimiter of replies, and strips the comments that fill a whole line.
#
# Replies go to descriptor 3. Descriptor 4 is a lock: a FIFO that holds one token. Only the token's
# holder writes, so replies never mix. Looking up a path takes builtins alone, and files that are read
# together share one fork. Every name starts with fm_, to leave the variables of commands unchanged.

# OpenBSD's head has no -c, and every file and all output would be lost.
head -c 1 /dev/null || { echo "it needs a head program that takes -c, such as that of GNU coreutils" >&3; exit 1; }
fm_dir=$(mktemp -d "${TMPDIR:-/tmp}/fleetmeta.XXXXXXXX" 2>&3) || exit

fm_close() {
  trap '' EXIT HUP INT PIPE TERM
  # This shell may have been interrupted while it held the token.
  echo >&4
  rm -f "$fm_dir/token"
  for fm_file in "$fm_dir"/*.pid; do
    fm_file=${fm_file##*/}
    [ -e "$fm_dir/$fm_file" ] && fm_stop "${fm_file%.pid}" stopped
  done
  wait
  exec rm -rf "$fm_dir"
}
trap fm_close EXIT HUP INT PIPE TERM
mkfifo "$fm_dir/token" 2>&3 || exit
exec 4<>"$fm_dir/token"
echo >&4
fm_separator=$fm_dir/${fm_mark#M} fm_count=0 fm_ids= fm_files=
true >"$fm_separator"

# Replaces the shell with a program, in a new session. macOS has perl in place of setsid.
if fm_tool=$(command -v setsid); then
  fm_exec_detached() { exec "$fm_tool" "$@"; }
elif fm_tool=$(command -v perl); then
  fm_exec_detached() {
    export PERL_BADLANG=0
    exec "$fm_tool" -MPOSIX -e 'setsid; exec {$ARGV[0]} @ARGV; exit 127' -- "$@"
  }
else
  fm_exec_detached() { exec "$@"; }
fi

fm_begin() { read -r fm_token <&4; printf %s "$fm_mark$1$fm_mark" >&3; }
fm_finish() { printf %s "$fm_mark$1$fm_mark" >&3; echo >&4; }
# id, status, text
fm_reply() { read -r fm_token <&4; fm_finish "$1$fm_mark$3$fm_mark$fm_mark$2"; }
fm_ping() { fm_reply "$1" 0; }
# id, value
fm_secret() { [ -z "$2" ] || fm_reply "$1" 0 "$2"; }

# id, path. A path behind a folder that cannot be searched may well exist.
fm_absent() {
  fm_parent=$2
  until [ -z "$fm_parent" ] || [ -d "$fm_parent" ]; do fm_parent=${fm_parent%/*}; done
  if [ -x "$fm_parent/" ]; then fm_reply "$1" absent; else fm_reply "$1" denied; fi
}

# id, path
fm_folder() {
  [ -d "$2" ] || { fm_absent "$1" "$2"; return; }
  if cd -P "$2"; then fm_reply "$1" 0 "$PWD"; else fm_reply "$1" denied; fi
}

# id, path
fm_subfolders() {
  [ -d "$2" ] || { fm_absent "$1" "$2"; return; }
  [ -r "$2" ] || { fm_reply "$1" denied; return; }
  fm_names=
  for fm_file in "$2"/* "$2"/.[!.]* "$2"/..?*; do
    [ -d "$fm_file" ] && fm_names=$fm_names${fm_file##*/}/
  done
  fm_reply "$1" 0 "$fm_names"
}

# id, root, path. A file that may be read is answered by the next flush.
fm_read() {
  [ -f "$3" ] || { fm_absent "$1" "$3"; return; }
  fm_file=$3
  while cd -P "${fm_file%/*}/" && fm_file=${PWD%/}/${fm_file##*/} && [ -L "$fm_file" ]; do
    # The dot protects line breaks at the end of the link's target.
    fm_link=$(readlink -n "$fm_file" && echo .) || { fm_reply "$1" denied; return; }
    case $fm_link in /*) ;; *) fm_link=${PWD%/}/$fm_link ;; esac
    fm_file=${fm_link%.}
  done
  cd -P "$2" || { fm_reply "$1" denied; return; }
  fm_root=${PWD%/}/
  case $fm_file in "$fm_root"*) ;; *) fm_reply "$1" outside; return ;; esac
  fm_count=$((fm_count + 1)) fm_ids="$fm_ids$1 "
  eval "fm_file$fm_count=\$fm_file"
  fm_files="$fm_files \"\$fm_file$fm_count\" \"\$fm_separator\""
}

# id, the byte limit for each file. One head sends all the files, and frames.ts splits them.
fm_flush() {
  [ -n "$fm_ids" ] || return
  fm_begin "$1"
  eval "head -c $2 $fm_files" >&3
  fm_status=$?
  printf %s "$fm_mark$fm_ids" >&3
  fm_finish $fm_status
  fm_count=0 fm_ids= fm_files=
}

# Sends processes SIGTERM, and then SIGKILL.
fm_kill() {
  for fm_target do kill -TERM "$fm_target" && fm_found=1; done
  [ -n "$fm_found" ] && sleep 0.2 && for fm_target do kill -KILL "$fm_target"; done
}

# id, the status to answer with. The program may not lead its group yet, so both are named.
fm_stop() {
  echo "$2" >"$fm_dir/$1.status"
  read -r fm_pid <"$fm_dir/$1.pid" || return
  fm_kill "-$fm_pid" "$fm_pid" &
}

# id, the byte limit, folder, code that sets the environment, input, program, arguments
fm_run() {
  # A shell frees its finished jobs only when it reports them.
  jobs
  true >"$fm_dir/$1.out"
  fm_job "$@" &
}

fm_job() {
  fm_id=$1 fm_bytes=$2 fm_cwd=$3 fm_setup=$4 fm_base=$fm_dir/$1 fm_input=/dev/null
  [ -z "$5" ] || { fm_input=$fm_base.in; printf %b "$5" >"$fm_input"; }
  shift 5
  (
    cd -P "$fm_cwd" || { echo missing >"$fm_base.status"; exit; }
    exec <"$fm_input" >>"$fm_base.out" 2>>"$fm_base.err" 3>&- 4>&-
    eval "$fm_setup"
    command -v -- "$1" >/dev/null || { printf '%s: not found\n' "$1" >&2; exit 127; }
    fm_exec_detached "$@"
  ) &
  fm_pid=$!
  trap '' HUP PIPE
  echo $fm_pid >"$fm_base.pid"
  # An fm_stop or fm_close that ran before this point found no pid file.
  [ -p "$fm_dir/token" ] && [ ! -s "$fm_base.status" ] || fm_kill "-$fm_pid" "$fm_pid"
  wait $fm_pid
  fm_status=$?
  [ -s "$fm_base.status" ] && read -r fm_status <"$fm_base.status"

  fm_begin "$fm_id"
  [ -s "$fm_base.out" ] && { head -c "$fm_bytes" "$fm_base.out" >&3 || fm_status=lost; }
  printf %s "$fm_mark" >&3
  [ -s "$fm_base.err" ] && head -c "$fm_bytes" "$fm_base.err" >&3
  fm_finish "$fm_status"
  fm_kill "-$fm_pid"
  exec rm -f "$fm_base.pid" "$fm_base.out" "$fm_base.err" "$fm_base.in" "$fm_base.status" "$fm_base.renew"
}

# id, the byte limit, seconds. Enforces a command's limits, even after the client has gone.
fm_limit() {
  (
    exec 3>&-
    sleep "$3" &
    fm_timer=$!
    while sleep 0.1 && [ -e "$fm_dir/$1.out" ]; do
      if [ -e "$fm_dir/$1.renew" ]; then
        rm -f "$fm_dir/$1.renew"
        kill -KILL $fm_timer
        sleep "$3" &
        fm_timer=$!
      fi
      kill -0 $fm_timer || { fm_stop "$1" timeout; break; }
      fm_overflow=$(find "$fm_dir/$1.out" "$fm_dir/$1.err" -size "+$2c")
      [ -z "$fm_overflow" ] || { fm_stop "$1" overflow; break; }
    done
    kill -KILL $fm_timer
    # In a container whose first process reaps nothing, each orphan would stay as a zombie.
    wait
  ) &
}

# id. Restarts the timer of fm_limit.
fm_renew() { [ -e "$fm_dir/$1.out" ] && true >"$fm_dir/$1.renew"; }
