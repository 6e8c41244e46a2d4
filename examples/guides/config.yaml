# From inside any repository: fleetmeta render start --config path/to/this/config.yaml
version: 1
content:
  categories:
    next: { description: "What to do next, given the branch and its pull request" }
    rules: { description: How work is done here }
    review: { description: What to go through before asking for a review }
  collections:
    start: { categories: [next, rules], description: Read at the start of a session }
    finish: { categories: [next, review], description: Read before handing work over }
