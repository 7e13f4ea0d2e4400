"""Testing crews without a real model."""

from clearcrew.testing._replay import replay
from clearcrew.testing._scripted import ScriptedModel
from clearcrew.testing._server import Answer, Asked, call_tool, decide

__all__ = ["Answer", "Asked", "ScriptedModel", "call_tool", "decide", "replay"]
