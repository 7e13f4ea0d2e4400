"""What outlasts a crash (side effects, and the person who answers questions), and the crash itself."""

import contextlib
import random
import threading
from collections import Counter

from properties.values import digest, price_fields

from clearcrew import current
from clearcrew._runtime import questions
from clearcrew.errors import JournalError
from clearcrew.journal import encode_approval
from clearcrew.journal._sqlite import SqliteStore

REVISE = "Please revise it."
REVISED = "revised"


class World:
    """All that one run of a program does outside its journal."""

    def __init__(self, seed, loss=None):
        self.seed = seed
        self.effects = Counter()
        self.results = {}  # of the steps whose effects have happened, by span id
        self.keys = set()  # the idempotency keys that have been used
        self.seen = {}  # all that a model or a function was given, in order. It explains a difference
        self.work = Counter()  # calls of models and functions, including those that may be repeated
        self.loss = loss  # a place, and what is lost there
        self.possible_losses = set()
        self.has_lost = False
        self.crashes = 0
        self.story = []  # of kickoffs, crashes and answers, for a failure's report

    def answer_approval(self, question, subject):
        decision = random.Random(f"{self.seed} {question}").choice(["approve", "approve", "edit", "deny"])
        is_call = question.startswith("May")
        may_be_revised = REVISED not in subject and not self.has_lost  # a planted loss would come for ever
        if decision == "deny" and (is_call or may_be_revised):
            return decision, REVISE
        if decision == "edit" and is_call:
            return decision, {"n": 9}
        if decision == "edit":
            return decision, price_fields("edited") if "cents" in subject else "Edited by a person."
        return "approve", None

    def answer_doubt(self, span_id):
        return ("happened", self.results[span_id]) if span_id in self.results else ("retry", None)


class Process:
    """One life of a program. Once it has crashed, nothing that it does reaches the world or the journal."""

    running = None

    def __init__(self, world, crash_at=None, *, has_terminal=False, budget=None):
        self.world, self.has_terminal, self.budget = world, has_terminal, budget
        self.puppets = {}  # by their names on the wire
        self.failed_once = set()  # the requests that have had their passing error
        self.moments = 0
        self.has_crashed = False
        self.timing = random.Random(f"{world.seed} {len(world.story)} {crash_at}")
        self._crash_at = crash_at
        self._lock = threading.RLock()

    def __enter__(self):
        Process.running = self
        return self

    def __exit__(self, *_):
        Process.running = None

    def may_crash(self, where):
        with self._lock:
            if self.moments == self._crash_at:
                self.has_crashed = True
                self.world.crashes += 1
                self.world.story.append(f"crashed {where}, at moment {self.moments}")
            self.moments += 1

    def see(self, name, text):
        """Note what a model or function was given, and return a digest for it to pass on towards the answer."""
        with self._lock:
            self.may_crash(f"in {name}")
            if not self.has_crashed:
                self.world.seen[name, text] = None
                self.world.work[name] += 1
        return digest(name, text)

    def have_effect(self, name, about, result=None, *, idempotent=False):
        """An idempotent effect happens once for each key, as at a payment API."""
        world, where = self.world, current()
        key = where.idempotency_key if idempotent else object()
        with self._lock:
            self.may_crash(f"before the effect of {name}")
            if not self.has_crashed and key not in world.keys:
                world.effects[f"{name}({about})"] += 1
                world.keys.add(key)
                world.results[where.span_id] = result
            self.may_crash(f"after the effect of {name}")

    def loses(self, place, loss):
        """Whether this is the loss that was planted. If so it happens every time, and nothing puts it right."""
        self.world.possible_losses.add((place, loss))
        if self.world.loss != (place, loss):
            return False
        self.world.has_lost = True
        return True


def install(monkeypatch):
    """Let a process crash at its commits, and have a terminal. These are the only private names in use."""
    transaction = SqliteStore._transaction

    @contextlib.contextmanager
    def mortal_transaction(store, **options):
        process = Process.running if options.get("writes", True) else None
        with transaction(store, **options | {"durable": False}) as db:  # there is no power cut to sync for
            yield db
            if process:
                process.may_crash("before a commit")
                if process.has_crashed:
                    raise JournalError("The process has crashed.")
        if process:
            process.may_crash("after a commit")

    def ask_on_terminal(span, subject, rules):
        return encode_approval(
            span, *Process.running.world.answer_approval(span.name, subject), subject, rules
        )

    monkeypatch.setattr(SqliteStore, "_transaction", mortal_transaction)
    monkeypatch.setattr(questions, "has_terminal", lambda: Process.running and Process.running.has_terminal)
    monkeypatch.setattr(questions, "ask_on_terminal", ask_on_terminal)
