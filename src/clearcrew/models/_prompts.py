"""The words that this package adds to prompts. None of them is part of a run's identity.

A small model reads tens of tokens a second, so every word here is paid for on every task.
"""

# Images
IMAGES_IN_ORDER = "\n\nThe images, in order: {labels}"
IMAGES_NOT_SHOWN = "\n\nYou cannot see {labels}. Do not guess what is there."
AN_IMAGE = "an image that was attached"
TOOL_IMAGES = "These images are from the tool results."
TOOL_IMAGES_NEXT = "I need the images."  # an assistant's turn, where a user's may not follow a tool's
TOOL_RESULTS_SEEN = "I have the results."  # the same, where the user's has no images

# In schemas
DEFAULT_IS = "Default: {value}"
NULL_FOR_DEFAULT = "null if it is not given"
HAS_FIELDS = "Fields: {fields}."  # for a type that holds itself

# For a model without native tool calling, whose tools are described in the prompt.
TOOLS_HEADING = "Tools:"
OPTIONAL_ARGUMENT = ", optional"
HOW_TO_CALL = 'Only if the request needs one of these tools, reply {"tool": name, "arguments": {...}}.'
ANSWER_IN_JSON = 'For anything else, reply {"answer": "your full answer"}.'
ANSWER_IN_TEXT = "For anything else, just answer."
ANSWER_SCHEMA = "The answer is JSON with this schema: {schema}"
UNNAMED_TOOL = "The tool"
TOOL_RETURNED = "{tool} returned: {result}"
TOOL_FAILED = "{tool} failed: {result}"
AFTER_RESULT = "\n\nNow answer my request with this result, if it is all you need."
CALL_NOW = "Call {tool} now."
WRITE_CODE = "Write the code for {tool}."
# In words of its own, a small model changes the job.
DELEGATE_NOW = "Now delegate to the {coworker}. As the task, repeat my request word for word."
ANSWER_NOW = "Answer now, without tools."

# For a reply whose text has the form of a tool call, but is not plainly one.
UNCLEAR_CALL = (
    "No tool ran. To call one, reply with the call alone, and wait for its result. "
    "If it was only an example, answer again, and begin each of its lines with >."
)
UNREADABLE_CALL = (
    'No tool ran: that call cannot be read. Reply with the call alone, as {"name": ..., "arguments": {...}} in '
    "valid JSON. If it was only an example, answer again, and begin each of its lines with >."
)
REPEATED_CALL = (
    "No tool ran: you have made that call already. Give your answer without it. "
    "Only if it must run a second time, reply with the call alone."
)
CALL_BESIDE_CALLS = (
    "The call that you wrote in your text did not run. If it is needed, make it as a tool call."
)

# For a reply that the provider checked, and refused to pass on.
REJECTED_REPLY = "That reply was rejected, and no tool ran: {problem}\nCall a tool that you have, or answer."
NOT_JSON = "That reply was rejected. Reply again, with valid JSON only."

# For an API that has no flag for a failed tool call.
TOOL_ERROR = "Error: {error}"
# For a provider whose JSON mode demands the word "JSON" in the prompt.
JSON_MODE = "Answer in JSON."
