# Run it in any repository: fleetmeta show --config path/to/config.yaml
version: 1

allowed_commands: [git, printf, test]

variables:
  # Runs once, however many fields use it, and only if one of them is asked for.
  authors:
    cmd: git log --format=%an

data:
  last_author:
    cmd: printf '%s\n' {{ authors }} | head -n 1
    description: Who made the latest commit
    include_in_list: true

  author_count:
    cmd: printf '%s\n' {{ authors }} | sort -u | wc -l
    type: number
    description: How many people have committed

  team_size:
    # A field can use another. The value stays data, whatever the quoting.
    cmd: test "{{ author_count }}" -gt 1 && echo team || echo solo
    type: enum
    values: [solo, team]

  todo_count:
    # No match gives 0. If git fails, so does the field.
    cmd: git grep TODO | wc -l
    type: number
    watch: true

  has_readme:
    cmd: test -f README.md && echo true || echo false
    type: boolean
    ttl: 0

  # Hides a built-in field.
  git_subject: false
