# yaml-language-server: $schema=__SCHEMA__

## Fields of this workspace. Remove the "# " before an example to use it,
## then run `fleetmeta trust`: commands in this file run only once approved.
version: 1

# variables:
#   tracked: { cmd: git ls-files }

# data:
#   tracked_files:
#     cmd: printf '%s\n' {{ tracked }} | wc -l
#     type: number
#     description: How many files git tracks
#     include_in_list: true
