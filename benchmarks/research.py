"""How often the research example gives the right figure, on the default model.

python benchmarks/research.py

The questions are model-written, about the example's own documents. None was used to word its prompts.
"""

import re
import runpy
import tempfile
import time
from pathlib import Path

from clearcrew.errors import RunFailed

EXAMPLE = Path(__file__).parents[1] / "examples/research_team/crew.py"
QUESTIONS = {
    "What is a 5200 dollar investment in the government bond fund, made five years ago, worth today?": 4850,
    "By what percentage has the price of silver risen in five years?": 37.5,
    "What profit have I made on 12 ounces of gold that I bought five years ago?": 10920,
    "How many ounces of gold can I buy today with 13650 dollars?": 5,
    "Five years ago our club bought silver for 1440 dollars. What would it fetch if we sold it now?": 1980,
    "How much more do 4 tonnes of copper cost now than five years ago?": 4740,
}


def has_figure(text: str, figure: float) -> bool:
    numbers = re.findall(r"\d+(?:\.\d+)?", text.replace(",", ""))
    return any(abs(float(number) - figure) < 0.01 for number in numbers)


def main() -> None:
    crew, right, start = runpy.run_path(str(EXAMPLE))["crew"], 0, time.perf_counter()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        crew.journal = Path(folder, "journal.db")
        for question, figure in QUESTIONS.items():
            try:
                answer = crew.kickoff({"question": question}).raw
            except RunFailed as error:
                print(f"{question}\n  failed: {error}", flush=True)
                continue
            right += has_figure(answer, figure)
            print(f"{question} ({figure})\n  {answer}", flush=True)
    seconds = (time.perf_counter() - start) / len(QUESTIONS)
    print(f"right: {right} of {len(QUESTIONS)}; {seconds:.0f} s a question")


if __name__ == "__main__":
    main()
