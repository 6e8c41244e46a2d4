# yaml-language-server: $schema=__SCHEMA__

## Fields of this workspace. Remove the "# " before an example to use it,
## then run `fleetmeta trust`: commands in this file run only once approved.
version: 1

# variables:
#   tracked: { cmd: git ls-files | wc -l }

# data:
#   tracked_files:
#     cmd: echo {{ tracked }}
#     type: number
#     description: How many files git tracks
#     include_in_list: true

## For a slow command, such as a test suite, add to its field:
##   timeout: 10m
##   watch: true        keeps the value until a file that git does not ignore changes
##   background: true   a server gives the last value while it runs the command again
