research:
  description: >
    Research {topic} [[tags notes]]
  expected_output: Notes
  agent: reporter
aside:
  description: Digress [[tags aside]]
  expected_output: A line
  agent: reporter
edit:
  description: Edit it [[tags article]]
  expected_output: An article
  agent: editor
  context: [research]
  output_file: out/article.md
