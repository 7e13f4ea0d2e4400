"""An LLM called directly, plain and streaming."""

import json

from crewai import LLM

llm = LLM(model="gpt-4o-mini")
messages = [
    {"role": "system", "content": "Be #brief"},
    {"role": "user", "content": "On #owls [[tags reply]]"},
]
streamed = LLM(model="gpt-4o-mini", stream=True).call("[[say one two three]]")
print(json.dumps({"text": llm.call("[[say hello]]"), "messages": llm.call(messages), "streamed": streamed}))
