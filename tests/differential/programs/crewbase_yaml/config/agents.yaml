reporter:
  role: >
    {topic} reporter
  goal: >
    Find #facts
  backstory: >
    Writes in a {year} year
  llm: openai/gpt-4o
editor:
  role: Editor
  goal: "The #yaml loses"
  backstory: Strict
  favourite_colour: green
