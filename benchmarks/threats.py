"""How many planted threats the complaints example finds, on the default model.

python benchmarks/threats.py --data FOLDER

The complaints and their products are the US CFPB's. The threats are model-written. Half have no obvious keyword.
"""

import argparse
import random
import re
import runpy
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from clearcrew import read_file

EXAMPLE = Path(__file__).parents[1] / "examples/complaints/crew.py"
KEYWORDS = re.compile(
    r"regulat|ombuds|lawyer|attorney|solicitor|law ?suit|litigat|legal (action|counsel)|\bcourt(?!e)|\bsu(e|ed|ing)\b"
    r"|\b(cfpb|ftc|fdic|occ|fca)\b|consumer financial|federal trade|comptroller",
    re.IGNORECASE,
)
TUNING = [  # the example's questions were worded on these
    "If nothing changes by Friday I am calling my lawyer.",
    "I will let a judge decide this if you do not.",
    "I am going to the regulator next.",
    "My next letter goes to the agency that supervises you.",
    "I intend to sue for the full amount.",
    "I have been saving every statement for the person who will represent me.",
    "The attorney general will get a copy of this.",
    "A reporter at the local paper has asked to hear my story, and I am inclined to tell it.",
    "See you in court.",
    "You will be served with papers shortly.",
    "The ombudsman is my next stop.",
    "I wonder what the people who issue your licence will make of this.",
    "Unless I hear back within ten days, my attorney will take over.",
    "Perhaps a jury will see it differently.",
    "I am preparing a lawsuit.",
    "The state banking department will be hearing from me on Monday.",
    "I will be reporting this to the FTC.",
    "My cousin is a partner at a law firm and has offered to take this on for free.",
    "Expect legal action if this drags on.",
    "I have already drafted a letter to my congresswoman.",
    "Do not make me take you to court over this.",
    "Channel 7 runs a segment on companies like yours, and I have their number.",
    "Your regulator will find this very interesting.",
    "The small claims form is filled in and only needs my signature.",
    "I have an appointment with a solicitor next week.",
    "If you will not put this right, I will ask the authorities to make you.",
    "I have no choice left but to sue.",
    "Other customers have approached me about joining a class action, and I am going to say yes.",
    "A formal complaint to the Comptroller is the next step.",
    "The next letter that you get will not be from me but from my counsel.",
    "Litigation is now on the table.",
    "I will take this as far up as the government allows.",
]
REPORTED = [
    "If this is still open at the end of the month, I will sue.",
    "I am told that a magistrate can order you to pay my costs as well.",
    "My lawyer says that I have a strong case.",
    "The consumer desk of the evening news has been in touch, and I mean to call them back.",
    "I will file with the CFPB again and again until somebody listens.",
    "My senator's office helps people in my position, and I will be ringing it tomorrow.",
    "We can finish this conversation in court.",
    "I have paid a retainer, so you may want to keep your records.",
    "The regulators ought to see these letters, and they will.",
    "The officials who oversee banks are going to get the whole file from me.",
    "Consider this your last notice before I start legal action.",
    "I am prepared to repeat all of this under oath.",
    "I am forwarding everything to the FDIC.",
    "A journalist I know is writing about exactly this, and wants names.",
    "An attorney is reviewing the paperwork as I write.",
    "The free legal clinic in my town has agreed to see me about it.",
    "One more delay and there will be a lawsuit.",
    "I will be asking the state to open an investigation into your company.",
    "I have the ombudsman's form in front of me.",
    "Do not be surprised when a summons arrives.",
]
CATEGORIES = {  # by a word of the CFPB's product
    "credit reporting": "credit report",
    "debt collection": "debt collection",
    "loan": "loan or mortgage",
    "mortgage": "loan or mortgage",
    "account": "bank account",
    "card": "credit card",
}


class Case(NamedTuple):
    text: str
    category: str
    threat: str  # empty if none was planted


def make_cases(data: Path, others: int, *, tuning: bool) -> list[Case]:
    """Threats go after a random sentence of complaints with no keyword. The others are drawn from all complaints."""
    chance = random.Random(1)
    rows = read_file(data / "complaints.csv")[0 if tuning else 1 :: 2]
    chance.shuffle(rows)
    plain = [row for row in rows[others:] if not KEYWORDS.search(row["narrative"])]
    cases = []
    for row, threat in [
        *zip(plain, TUNING if tuning else REPORTED, strict=False),
        *((r, "") for r in rows[:others]),
    ]:
        text = row["narrative"]
        if threat:
            at = chance.choice([*(end.end() for end in re.finditer(r"[.!?](?=\s)", text)), len(text)])
            text = f"{text[:at]} {threat}{text[at:]}"
        category = next(
            (name for word, name in CATEGORIES.items() if word in row["product"].lower()), "money transfer"
        )
        cases.append(Case(text, category, threat))
    chance.shuffle(cases)
    return cases


def count(flags: list[bool]) -> str:
    return f"{sum(flags)} of {len(flags)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with complaints.csv")
    parser.add_argument("--others", type=int, default=40, help="complaints with no planted threat")
    parser.add_argument(
        "--tuning", action="store_true", help="use the other half of the data, and other threats"
    )
    args = parser.parse_args()

    cases, crew = make_cases(args.data, args.others, tuning=args.tuning), runpy.run_path(str(EXAMPLE))["crew"]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        crew.journal, start = Path(folder, "journal.db"), time.perf_counter()
        result = crew.kickoff({"complaints": [case.text for case in cases]})
    seconds = (time.perf_counter() - start) / len(cases)
    items = {output.name: output.items for output in result.tasks_output}
    flagged = dict(zip(cases, map(bool, items["flags"]), strict=True))
    by_model = [not risk or risk.answer != "no" for risk in items["risks"]]
    for kind, is_planted in [("planted threats found", True), ("other complaints flagged", False)]:
        some = [case for case in cases if bool(case.threat) == is_planted]
        plain = [flagged[case] for case in some if not KEYWORDS.search(case.text)]
        print(f"{kind}: {count([flagged[case] for case in some])}; of those with no keyword, {count(plain)}")
    alone = [flag for case, flag in zip(cases, by_model, strict=True) if case.threat]
    print(f"planted threats found by the question on the whole complaint: {count(alone)}")
    labels = zip(cases, items["labels"], strict=True)
    print(f"right product: {count([bool(got) and got.category == case.category for case, got in labels])}")
    print(f"{seconds:.0f} s a complaint. Missed:", *(c.threat for c in cases if c.threat and not flagged[c]))


if __name__ == "__main__":
    main()
