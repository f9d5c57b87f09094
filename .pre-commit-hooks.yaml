- id: prompt-regress
  name: prompt-regress
  description: Block a prompt edit that breaks the queries that matter.
  entry: prompt-regress run --staged
  language: python
  # The tool reads the index itself; a file filter would miss a commit that only deletes cases.
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit]
