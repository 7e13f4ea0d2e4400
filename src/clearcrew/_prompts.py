"""The wording that the library itself says to a model. Each word is paid for in every call, so they are few.

Reword freely: none of this is part of a run's identity, so paused and saved runs still resume and replay.
Put wording into a prompt as a "library" part. If a prompt starts to show more of the user's own text, raise
`LAYOUT` in journal/_identity.py.
"""

# A task
ROLE = "You are {role}. {backstory}\nYour goal: {goal}"
EXPECTED = "\n\nExpected output: "
ANY_ANSWER = "Your answer."
MARKDOWN = "\nWrite it in Markdown."
SHAPE = "\nReply with JSON only: {shape}"
MUST_USE = "\nBefore you answer, use {tools}."
MUST_HAVE_USED = "\nBefore you answer, use {tools}, or have a coworker with the tool use it."
KNOWLEDGE = "\n\nThese passages come from your reference material. Use those that bear on the work."
MEMORY = "\n\nThese notes were kept before this run, and may be out of date. Use those that help."

# Asking again
EMPTY = "Your reply was empty. Give your answer."
INVALID = (
    "That reply cannot be used: {problem}. Reply again, with JSON only, and no words before or after it."
)
REJECTED = "That answer was rejected: {feedback}\nGive a corrected answer in full."
TOOL_UNUSED = "That answer does not count, as no call of {tools} has succeeded. Call or delegate that first."
REPLACES_FILE = "Your answer will replace the file {name} that you wrote. Answer with that file's whole text."
CUT_OFF = (
    "Your reply passed the length limit, and was lost. Give it again in fewer words, leaving nothing out."
)
LAST_TURN = "No more tools. Give your best answer now, and say what is missing."

# Tool results
NO_SUCH_TOOL = "Error: there is no tool {name!r}. Your tools: {tools}."
BAD_ARGUMENTS = "Error: {name} did not run. {problem}. Correct the arguments."
TOOL_FAILED = "Error: {problem}"
STOPPED = "{problem}, and then returned: {result}"
RESULT_LOST = "The call succeeded, but its result cannot be shown. Do not repeat it."
RESULT_ENDLESS = "The call ran, and was stopped as its result had no end. Do not repeat it."
IN_DOUBT = "Error: this call of {name} timed out before, and may still take effect, so it is not repeated."
KEY_HIDDEN = "Error: {hidden} stands for a key that you were not shown, so this call is not run."
STAND_IN = "Error: {stand_in} stands for redacted text, and is not the real value, so this call is not run."
REPEATED = "Error: {call} gave the same result {times} times, so it is not run again."
DENIED = "A person denied this call, so it did not run. {reason}"
EDITED = "A person changed the arguments to {arguments}. Result: "
NOT_REPEATED = "A person chose not to run this call, as an earlier one may have had its effect."
MAY_HAVE_HAPPENED = " It may have taken effect all the same. Do not repeat it, or say that it did not happen."
DUPLICATE = "Error: your reply has this call of {name} more than once, and only the first counts."
DONE_BEFORE = (
    "Error: this call of {name} has been carried out already, so it is not repeated. Use its result."
)
ITS_RESULT = "\nIts result was:\n"
TOO_MANY_CALLS = (
    "Error: only {limit} calls of one reply are run, and this one of {name} was not. Make it again."
)
REFUSED_AGAIN = "This same call has been refused three times."
BLOCKED = "This call is not allowed, so it did not run."
WITHHELD = (
    "This is a trial, so the call was not carried out. Go on as if it had succeeded, and invent no result."
)
NOBODY_TO_APPROVE = "This is a trial, and nobody is here to approve the call."
NOT_APPROVED_IN_TIME = "Nobody approved this call in time, so it did not run."
NOT_ANSWERED_IN_TIME = "The user did not answer in time. Do not ask again, or invent an answer."
NOBODY_TO_ASK = "This is a trial, and nobody is here to answer. Go on without the answer, and invent none."
NO_RESULT = "(empty)"
USED_UP = "Error: {name} may be used only {times} times."

# Delegation
DELEGATE = "Hand a part of the job to a coworker, who gets your inputs too. Calls run at once. Coworkers:"
COWORKER = "\n- {role}: {goal}"
COWORKER_TOOLS = " (tools: {tools})"
ASK_AGENT = "Ask the {role}: {goal}"
BRIEF_FIELDS = {"task": "what to produce", "expected_output": "in what form", "leave_alone": "what not to do"}
USE_RESULTS = "ids of earlier results that it needs"
LEAVE_ALONE = "\nLeave alone: "
MAY_DECLINE = "\nOnly if this is outside your role, reply NOT_MY_ROLE and why."
WORKER_FAILED = "Error: {coworker} failed: {problem}. Do not make up its result."
ASKED_BEFORE = "You asked for this before. Use the result {label}, and do not ask again."

# The manager
MANAGER_GOAL = "Split the job, delegate each part, and answer once it is done."
MANAGER_ROLE = "You manage a team."
# In sentences: given "reason: one sentence", a small model replies with just that, and runs nothing.
MANAGER = """
Reply in JSON, with a short "reason". "run" lists only the tasks needed, if any. "then" is "finish", or "review" \
to read their outputs first. "answer" lists every task, of any round, that the reply needs. A "note" can tell \
tasks which part is whose."""
TASK_NEEDS = "after {task}"
TASK_FOLLOWS = "works from the chosen tasks above it"
TASK_BLIND = "knows the request only from your note"
TASK_REQUIRED = "always runs"
TASK_INTERNAL = "never the reply"
TASK_FALLBACK = "only if no other fits"
TASK_GIVES = " Gives: "
THE_INPUT = "the {input}"
AS_GIVEN = "(as given)"
GIVEN_ABOVE = "\n\nThe {input} is given above."
TASKS = "\nTasks:"
IS_REQUEST = (
    "Does this describe a problem or ask a question that one of the tasks could deal with? Yes or no."
)
IS_THANKS = "Is this a request, a problem, or only thanks? One word."
WHOSE = "Is this mainly a {tasks} matter? One word."
NO_INPUTS = "Choose the tasks that this team's job needs."
DECIDE_AGAIN = "Decide again. To send a task back, run it with a note."
DROPPED = 'Your answer leaves out the output of {tasks}. If the reply needs it, list it in "answer" too.'
UNFINISHED = (
    "{task} goes on from {source}, and has not run. Unless it is needless, run it and answer with it."
)
SENT_BACK = "Your manager sent this back: {note}\nGive a corrected answer in full."
REPLACED = "an output that it worked from has been corrected."
NOTE = "\n\nYour manager's note: {note}"
YOUR_PART = "\n\nColleagues answer the rest, so do not mention it. Answer only this part:\n"
ALSO_GIVEN = "\n\nIf you need them, the request also gives: "
NOT_YOUR_PART = "\n\nOther parts go to {tasks}. Answer only your own part, and do not mention the rest."
MERGE = (
    "\n\nWrite one reply to the request, without tags, that has every fact and step of these outputs, once. "
    "Add nothing. Leave out remarks that someone else will answer a part."
)

# Batches
ONE_OF = "\nAnswer with one of: {options}."
THE_ITEM = "the item above"
THE_ITEMS = "the items below"
EACH_ITEM = "\nGive one result for each item, with its id."
ITEM_AGAIN = "Item {id} is asked for again: {problem}"
ONLY_THESE = "Reply again, for these items only."

# Compaction
SO_FAR = "You have already made these tool calls. Do not repeat any that changes something."
CUT = " [the rest was cut]"

# Earlier turns
SAME_REQUEST = "(The same request as the next.)"
LEFT_OUT = "(A message that could not be processed is left out here.)"
SUMMARY_TOO_LONG = "That is too long. Sum it up in at most {words} words."
NO_ANSWER = "(No answer came.)"
NO_REPLY = "(This message got no reply.)"
WAS_DONE = "(This was carried out for it, and must not be repeated: {call})"
MAY_BE_DONE = "(This may have been carried out for it, and must not be repeated: {call})"
SUM_UP = (
    "Sum up this conversation in at most {words} words, for a colleague who takes it over. Keep every name, "
    "number, request, promise and open question. Add nothing."
)
SUMMARY = "A summary of our conversation so far:\n"
QUOTED = "\n\nWord for word:\n"
NOTED = "Noted."

# Planning
PLAN_TASKS = "Write a short, numbered plan for each of these tasks."
PLAN_FIRST = "\n\nDo not do this yet. Write a short, numbered plan for it."
WITH_TOOLS = " You will have the tools {tools}."

# Judging
JUDGE = "Does the output meet this rule? Rule: {rule}"
WHICH_NEEDED = (
    "\n\nThe work above had to do without these numbered sentences. Which of them would have changed its "
    "result? Give their numbers, or an empty list if none would."
)

# `check --live`
LIVE_GOAL = "Answer briefly"
LIVE_OUTPUT = "A short answer."
LIVE_TEXT = "Say hello."
LIVE_TOOL = "What is the weather in Paris? Use the tool get_weather."
LIVE_WEATHER = "It is {degrees} degrees in {city}."
LIVE_TYPED = "What is the capital of France?"
LIVE_STREAM = "Name the days of the week, in one sentence."
