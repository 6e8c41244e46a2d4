# Copy this into a repository, then run: fleetmeta trust && fleetmeta show
# It needs gh and jq. Each task with a meta key is a field.
version: "3"

tasks:
  file_count:
    desc: How many files git tracks
    meta: { include_in_list: true, type: number }
    cmds:
      - git ls-files | wc -l

  pr_summary:
    desc: The pull request's title and author
    # Without a ttl, every request would ask GitHub again.
    meta: { type: string, ttl: 2m }
    # A variable here runs for this task alone. At the top of the file it would run for every field.
    vars:
      PR: { sh: "gh pr view --json title,author" }
    cmds:
      # Task pastes a variable into the script, so quote it with shellQuote. Written as '{{.PR}}',
      # an apostrophe in the title would end the quotes, and the rest would run as a command.
      - printf '%s' {{shellQuote .PR}} | jq -r '"\(.title) by \(.author.login)"'

  # This one has no meta key, so fleetmeta never runs it.
  clean:
    cmds:
      - rm -rf build
