"""The words that every library is given, so that any difference in what is sent is the library's."""

from collections import namedtuple

MODEL = "gpt-4.1-mini"


class Role(namedtuple("Role", "name title goal backstory task")):
    expected = "A short reply."

    @property
    def profile(self):
        return {"role": self.title, "goal": self.goal, "backstory": self.backstory}

    @property
    def instructions(self):
        """For libraries whose agents take one text."""
        return f"{self.title}. {self.goal} {self.backstory} {self.task} {self.expected}"


CHAIN = [
    Role("draft", "Writer", "Write clearly.", "You write for a newsletter.", "Draft a note."),
    Role("edit", "Editor", "Cut what is not needed.", "You edit a newsletter.", "Edit the note."),
    Role("proof", "Proofreader", "Leave no errors.", "You check a newsletter.", "Proofread the note."),
]

MANAGER = Role(
    "manager",
    "Support manager",
    "Get each ticket answered by the right specialists, and by no others.",
    "You run the support desk of a computer shop.",
    "",
)
DESK = [
    Role(
        "triage",
        "Triage agent",
        "Tell technical tickets from billing tickets.",
        "You are the first to read each ticket.",
        "Label the ticket as technical, billing or both.",
    ),
    Role(
        "technical",
        "Technical specialist",
        "Fix faults in hardware and software.",
        "You have repaired computers for years.",
        "Solve the technical problem in the ticket.",
    ),
    Role(
        "billing",
        "Billing specialist",
        "Put charges and refunds right.",
        "You know the shop's accounts.",
        "Solve the billing problem in the ticket.",
    ),
]

HOT = "My laptop overheats and shuts down after ten minutes of use."
TICKETS = {
    "technical": (HOT, ["technical"]),
    "two-part": (f"{HOT} I was also charged twice this month.", ["technical", "billing"]),
}
