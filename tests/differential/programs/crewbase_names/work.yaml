count:
  description: '[[call stock {"item": "jars"}]] [[results]]'
  expected_output: A count
  agent: keeper
show:
  description: "[[settings]]"
  expected_output: The settings
  agent: keeper
judge:
  description: '[[say {"reorder": true}]]'
  expected_output: A verdict
  agent: keeper
  output_pydantic: Verdict
