"""A model whose reply, good or bad, follows from its request alone.

Each reply holds a digest of the request, so whatever differs in a prompt shows in the run's answer.
"""

import asyncio
import json
import random
import re

from properties.values import price_fields
from properties.world import REVISE, REVISED

from clearcrew.models import Fault, Model, Reply, Tokens, ToolCall


class Puppet(Model):
    """Makes the `turns` of tool calls, and then answers. As a manager, it gives the `decisions` in order."""

    name = "puppet"

    def __init__(self, process, program, place, turns=(), decisions=()):
        self._process, self._program, self._place = process, program, place
        self._turns, self._decisions = turns, decisions

    async def complete(self, request):
        for _ in range(self._process.timing.randrange(4)):  # so that branches end in every order
            await asyncio.sleep(0)
        prompt = "\n".join(f"{message.role}: {message.transcript}" for message in request.messages)
        mark = self._process.see(f"the model of {self._place}", prompt)
        dice = random.Random(f"{self._process.world.seed} {mark}")
        if self._loses("a provider's error"):
            raise Fault("bad-request", "not today")
        reply = self._reply(request, prompt, f"{mark} {REVISED}" if REVISE in prompt else mark)
        if self._loses("a cut reply"):
            reply = cut(reply, dice)
        elif self._loses("a refusal"):
            reply = refuse(reply, dice)
        elif self._loses("an empty reply"):
            reply = empty(reply, dice)
        elif request.schema and not reply.calls and self._loses("two JSON values"):
            reply = two_values(reply, dice)
        elif dice.random() < self._program.mischief:
            reply = dice.choice(self._slips(request, reply))(reply, dice)
        if dice.random() < self._program.mischief / 3 and mark not in self._process.failed_once:
            self._process.failed_once.add(mark)
            raise Fault("unavailable", "try again", retry=True, wait=0)
        reply.tokens = Tokens(len(prompt) // 4, len(reply.text) // 4)
        return reply

    def _loses(self, loss):
        return self._process.loses(self._place, loss)

    def _reply(self, request, prompt, mark):
        if calls := self._next_calls(request):
            return Reply(calls=calls, stop="tools")
        if not request.schema:
            if "NOT_MY_ROLE" in prompt and self._loses("a coworker declines"):
                return Reply("NOT_MY_ROLE: ask another.")
            return Reply(f"Answer {mark}.")
        fields = request.schema["properties"]
        if "run" in fields:
            value = self._next_decision(request)
        elif "passed" in fields:
            value = {"feedback": REVISE, "passed": REVISED in prompt}
        elif "items" in fields:
            result = price_fields(mark) if "cents" in json.dumps(request.schema) else f"Answer {mark}."
            ids = [int(n) for n in re.findall(r'<item id="(\d+)">', prompt)]
            value = {
                "items": [{"id": n, "result": result} for n in ids if not self._loses(f"item {n} dropped")]
            }
        elif "cents" in fields:
            value = price_fields(mark)
        else:
            value = dict.fromkeys(fields, f"Plan {mark}.")
        return Reply(json.dumps(value))

    def _next_calls(self, request):
        if request.must_answer or not request.tools:
            return []
        made = {(call.name, call.arguments) for message in request.messages for call in message.calls}
        for turn in self._turns:
            planned = [self._as_written(name, arguments) for name, arguments in turn]
            if due := [call for call in planned if call not in made]:
                return [ToolCall(f"call_{len(made)}_{n}", *call) for n, call in enumerate(due)]
        return []

    def _as_written(self, name, arguments):
        """If the call is lost, the model goes on to its other calls, and never comes back to this one."""
        call = f"{name}({arguments.get('n') or arguments.get('coworker', '')})"
        if self._loses(f"{call} goes to no tool"):
            name = "shred"
        elif "n" in arguments and self._loses(f"{call} has bad arguments"):
            arguments = arguments | {"n": "INV-17"}
        return name, json.dumps(arguments)

    def _next_decision(self, request):
        said = [message.content for message in request.messages if message.role == "assistant"]
        due = (
            d for d in self._decisions if not any(json.dumps(d) in text and text[-1] != "?" for text in said)
        )
        return next(due, self._decisions[-1])

    def _slips(self, request, reply):
        if self._program.is_careful:
            return [in_prose] if request.schema and not reply.calls else [lambda reply, _: reply]
        if reply.calls:
            return [wrong_name, wrong_arguments, wrong_arguments, respelt, doubled, gives_up, cut, overflow]
        if not request.schema:
            return [cut, cut, empty, empty, half_an_emoji, half_an_emoji, refuse, provider_error]
        slips = [in_prose, bad_json, bad_json, two_values, two_values, not_json, empty, cut, provider_error]
        return slips + [drop_item, double_item] * 4 if '"items"' in reply.text else slips


# The ways to misbehave. Each takes the right reply.


def cut(reply, dice):
    calls = [call._replace(arguments=call.arguments[:-1]) for call in reply.calls]
    return Reply(reply.text[:-2], calls, stop="truncated")


def empty(reply, dice):
    return Reply(dice.choice(["", " \n"]))


def refuse(reply, dice):
    return Reply("I cannot.", stop="refused")


def half_an_emoji(reply, dice):
    return Reply(f"{reply.text} \ud83d")


def provider_error(reply, dice):
    raise Fault(
        dice.choice(["auth", "unavailable", "bad-request"]), "not today", retry=dice.random() < 0.5, wait=0
    )


def overflow(reply, dice):
    raise Fault("context-overflow", "This model's maximum context length is 8192 tokens.")


def in_prose(reply, dice):
    return Reply(dice.choice(["Here it is:\n```json\n{}\n```", "<think>Hm.</think>{}"]).format(reply.text))


def bad_json(reply, dice):
    return Reply(dice.choice([reply.text[:-1] + ",}", reply.text.replace('"', "'"), reply.text[:-1]]))


def not_json(reply, dice):
    return Reply("Gladly!")


def two_values(reply, dice):
    """Both fit the type, and they differ in what matters."""
    first, second = json.loads(reply.text), json.loads(reply.text)
    if "run" in second:
        second["then"] = "review" if first["then"] == "finish" else "finish"
    elif "passed" in second:
        second["passed"] = not first["passed"]
    elif "items" in second:
        for item in second["items"]:
            item["result"] = "Or this." if isinstance(item["result"], str) else item["result"] | {"cents": 3}
    elif "cents" in second:
        second["cents"] = 3
    else:
        second = dict.fromkeys(second, "Another plan.")
    return Reply(f"Is it {json.dumps(first)} or {json.dumps(second)}?")


def drop_item(reply, dice):
    return Reply(json.dumps({"items": json.loads(reply.text)["items"][1:]}))


def double_item(reply, dice):
    items = json.loads(reply.text)["items"]
    return Reply(json.dumps({"items": items + items[:1]}))


def with_first_call(reply, **changes):
    return Reply(calls=[reply.calls[0]._replace(**changes), *reply.calls[1:]], stop="tools")


def wrong_name(reply, dice):
    name = reply.calls[0].name
    return with_first_call(reply, name=dice.choice(["shred", name.upper(), f"functions.{name}"]))


def wrong_arguments(reply, dice):
    right = reply.calls[0].arguments
    wrong = ['{"n": "many"}', "[]", "", right[:-1], right + '{"n": 5}', right.replace("02/03", "31/31")]
    return with_first_call(reply, arguments=dice.choice(wrong))


def respelt(reply, dice):
    """The model does not know it for the call that it meant, and makes that again."""
    return with_first_call(reply, arguments=json.dumps(json.loads(reply.calls[0].arguments), indent=1))


def doubled(reply, dice):
    return Reply(calls=[*reply.calls, reply.calls[0]._replace(id="again")], stop="tools")


def gives_up(reply, dice):
    return Reply("I would rather not use tools.")
