"""A planner outlines, a cheaper model drafts, and a reviewer sees both. Only the planner can look things up.

clearcrew run examples/brief topic="the returns policy"

CHEAP_MODEL names the drafter's model. Without it, all three use the default model.
"""

import os

from pydantic import BaseModel, Field

from clearcrew import Agent, Crew, Step, Task, tool

HANDBOOK = {  # a model-written sample
    "returns": "Goods can be returned within 30 days, with the receipt. Refunds take five working days.",
    "delivery": "Orders placed before noon ship the same day. Delivery is free above 50 euros.",
    "warranty": "Laptops have a two-year warranty. Batteries have one year. Water damage is not covered.",
}


@tool(read_only=True)
def look_up(subject: str) -> str:
    """Read what the shop's handbook says on a subject."""
    found = [text for name, text in HANDBOOK.items() if name.rstrip("s") in subject.lower()]
    return " ".join(found) or f"Nothing on that. The subjects are: {', '.join(HANDBOOK)}."


class Draft(BaseModel):
    title: str
    body: str = Field(description="one short paragraph")


class Review(BaseModel):
    comment: str = Field(description="one sentence")
    approved: bool


def page(draft: Draft, review: Review) -> str:
    verdict = "Approved" if review.approved else "Not approved"
    return f"# {draft.title}\n\n{draft.body}\n\n{verdict}: {review.comment}"


planner = Agent(role="Planner", goal="Get the facts right", backstory="You work for a shop.", tools=[look_up])
drafter = Agent(
    role="Drafter", goal="Write plainly", backstory="You work for a shop.", llm=os.getenv("CHEAP_MODEL")
)
reviewer = Agent(role="Reviewer", goal="Check drafts fairly", backstory="You work for a shop.")

outline = Task(
    name="outline",
    description="Look up {topic} in the handbook, and outline a brief for new staff.",
    expected_output="The facts to cover, as a short list.",
    agent=planner,
    must_use=[look_up],  # or a model may outline a handbook of its own
)
draft = Task(
    name="draft",
    description="Write a brief on {topic} for new staff, from the outline alone.",
    expected_output="A title and a body.",
    agent=drafter,
    context=[outline],
    output_pydantic=Draft,
)
review = Task(
    name="review",
    description="Compare the draft with the outline. Do their facts agree?",
    expected_output="A comment, and whether you approve.",
    agent=reviewer,
    context=[outline, draft],
    reads=[],  # it judges the draft by the outline alone
    output_pydantic=Review,
)

crew = Crew(name="brief", tasks=[outline, draft, review, Step(page, read_only=True)])
inputs = {"topic": "the returns policy"}

if __name__ == "__main__":
    print(crew.kickoff(inputs))
