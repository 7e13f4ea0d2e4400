"""What the tests of conversations share."""

from crews import agent, task

from clearcrew import Crew


def talker(llm, tools=(), **more):
    """A crew whose one task is the message."""
    return Crew(
        tasks=[task("job", description="{message}", agent=agent("JOB", llm, tools=list(tools)))], **more
    )


def said(asked):
    """The text of a request's user and assistant messages, without the task's own words."""
    texts = [each["content"] for each in asked.messages if each["role"] in ("user", "assistant")]
    return [text.partition("\n\nExpected output")[0] for text in texts if isinstance(text, str)]
