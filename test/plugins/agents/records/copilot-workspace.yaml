id: c02d6403-af0e-4978-a80e-b4c5284402d3
cwd: /srv/app
git_root: /srv/app
branch: main
client_name: github/cli
name: Fix the login form
user_named: false
summary_count: 0
fork_count: 0
created_at: 2026-12-25T16:38:11.335Z
updated_at: 2026-12-25T16:38:15.422Z
