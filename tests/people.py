"""A desk that learns where people live, for the tests of `forget`."""

from pathlib import Path

from crews import task

from clearcrew import Crew, Journal
from clearcrew.flow import Flow, persist, start
from clearcrew.testing import ScriptedModel

ADDRESS = 'Ann lives at "Larchwood",\n12 Hill Road'


def holders(text="larchwood"):
    """The files under the working folder that hold a text, in any case."""
    files = [path for path in Path().rglob("*") if path.is_file()]
    return [str(path) for path in files if text.encode() in path.read_bytes().lower()]


def ids():
    return sorted(run["run_id"] for run in Journal().runs(-1, origin=None))


def desk(reply=ADDRESS, **more):
    return Crew(name="desk", tasks=[task("reply", ScriptedModel(reply), "Where does {who} live?")], **more)


def ask(run_id, reply=ADDRESS, *, memory=False, journal=None, **labels):
    return desk(reply, memory=memory, journal=journal).kickoff({"who": "Ann"}, run_id=run_id, **labels)


@persist()
class Credit(Flow):
    @start()
    def add(self):
        self.state["credit"] = self.state.get("credit", 0) + 10
        return self.state["credit"]
