"""A scripted Chat Completions server. It prints its port, takes a script at /script and reports at /tally."""

import asyncio
import json
import re
from collections import Counter

from aiohttp import web
from texts import DESK, MODEL, TICKETS

ROLES = {role.name: role for role in DESK}


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


class Chain:
    """Each reply is one version past the latest in the request, which shows that steps feed one another."""

    def __init__(self, latency=0):
        self.latency, self.calls, self.characters = latency, Counter(), 0

    def reply(self, request):
        step = 1 + max(map(int, re.findall(r"Version (\d)", compact(request["messages"]))), default=0)
        self.calls[step] += 1
        return {"content": f"Version {step}"}


class Desk:
    """A manager who makes no mistake, and asks both specialists at once wherever the request allows it."""

    latency = 0

    def __init__(self, ticket):
        self.ticket, self.teams = TICKETS[ticket]
        self.plan = ["triage", *self.teams]
        self.calls, self.characters = Counter(), 0

    def reply(self, request):
        sent = [request[part] for part in ("messages", "tools", "response_format") if request.get(part)]
        self.characters += sum(len(compact(part)) for part in sent)
        system = compact(request["messages"][0])
        name = (
            "manager"
            if "tools" in request
            else next((r.name for r in DESK if r.backstory in system), "manager")
        )
        self.calls[name] += 1
        return self.manage(request) if name == "manager" else {"content": self.answer(name)}

    def answer(self, name):
        if name == "triage":
            return " and ".join(self.teams)
        return (f"Here is the next {name} step to take. " * 30)[:599] + "."

    def manage(self, request):
        waiting = [name for name in self.plan if not self.calls[name]]
        now = ["triage"] if "triage" in waiting else waiting
        tools = {tool["function"]["name"]: tool["function"] for tool in request.get("tools", [])}
        if "delegate_work_to_coworker" in tools:
            return self.manage_one_task(request, now, tools)
        if not now:
            return {"content": "\n\n".join(map(self.answer, self.teams))}
        if not tools:
            then = "review" if now == ["triage"] else "finish"
            return {"content": compact({"reason": "The ticket calls for it.", "run": now, "then": then})}
        if request.get("parallel_tool_calls") is False:
            now = now[:1]
        return {"content": None, "tool_calls": [self.hand_over(name, tools) for name in now]}

    def manage_one_task(self, request, now, tools):
        """CrewAI gives its manager every task in turn, needed or not."""
        asked = compact([message for message in request["messages"] if message["role"] == "user"])
        name = max(DESK, key=lambda role: asked.rfind(role.task)).name
        if name in now:
            return {"content": None, "tool_calls": [self.hand_over(name, tools)]}
        return {"content": self.answer(name) if name in self.plan else "Not needed."}

    def hand_over(self, name, tools):
        tool = next(tool for key, tool in tools.items() if name in key or key.startswith("delegate"))
        wanted = tool.get("parameters", {}).get("required", [])
        known = {"coworker": ROLES[name].title, "member_id": name}
        if "context" in wanted:
            known["task"] = ROLES[name].task
        arguments = compact({key: known.get(key, self.ticket) for key in wanted})
        return {
            "id": f"call_{name}",
            "type": "function",
            "function": {"name": tool["name"], "arguments": arguments},
        }


class Server:
    script = Chain()

    async def handle(self, request):
        if request.path == "/tally":
            return web.json_response({"calls": self.script.calls, "characters": self.script.characters})
        body = await request.json()
        if request.path == "/script":
            self.script = Desk(**body) if "ticket" in body else Chain(**body)
            return web.json_response({})
        if request.path != "/v1/chat/completions":
            raise web.HTTPNotFound
        message = {"role": "assistant", **self.script.reply(body)}
        await asyncio.sleep(self.script.latency)
        finish = "tool_calls" if "tool_calls" in message else "stop"
        return web.json_response(
            {
                "id": f"chatcmpl-{self.script.calls.total()}",
                "object": "chat.completion",
                "created": 1,
                "model": MODEL,
                "choices": [{"index": 0, "message": message, "finish_reason": finish}],
                "usage": {"prompt_tokens": 50, "completion_tokens": 10, "total_tokens": 60},
            }
        )


async def main():
    runner = web.ServerRunner(web.Server(Server().handle, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=4096).start()
    print(runner.addresses[0][1], flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main())
