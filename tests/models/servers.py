"""A server on loopback that behaves as badly as a test wants."""

import contextlib
import json
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

KEY = "sk-test-0123456789abcdefghij"
USAGE = {"prompt_tokens": 1000, "completion_tokens": 100}


def chat(text="Hello.", **message):
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": "stop"}
    return {"choices": [choice], "usage": USAGE}


def delta(text, finish=None):
    return {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": finish}]}


def hello(request):
    """A good reply in the API that the path names."""
    path = request.path.partition("?")[0]
    usage = {"input_tokens": 1000, "output_tokens": 100}
    if path.endswith("/responses"):
        item = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": "Hello."}],
        }
        request.answer({"status": "completed", "output": [item], "usage": usage})
    elif path.endswith("enerateContent"):
        candidate = {"content": {"role": "model", "parts": [{"text": "Hello."}]}, "finishReason": "STOP"}
        counts = {"promptTokenCount": 1000, "candidatesTokenCount": 100}
        request.answer({"candidates": [candidate], "usageMetadata": counts})
    elif path.endswith("/converse"):
        output = {"message": {"role": "assistant", "content": [{"text": "Hello."}]}}
        counts = {"inputTokens": 1000, "outputTokens": 100}
        request.answer({"output": output, "stopReason": "end_turn", "usage": counts})
    elif path.endswith(("/messages", "awPredict")):
        content = [{"type": "text", "text": "Hello."}]
        request.answer({"type": "message", "content": content, "stop_reason": "end_turn", "usage": usage})
    elif path.endswith("/api/chat"):
        message = {"role": "assistant", "content": "Hello."}
        counts = {"prompt_eval_count": 1000, "eval_count": 100}
        request.answer({"message": message, "done": True, "done_reason": "stop", **counts})
    else:
        request.answer(chat())


def tunnel(tls):
    """A proxy that plays the far end itself."""

    def answer(request):
        request.begin()
        with tls.wrap_socket(request.connection, server_side=True) as inside:
            type(request)(inside, request.client_address, request.server)

    return answer


class Request(BaseHTTPRequestHandler):
    def do_POST(self):
        self.data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_form = "urlencoded" in self.headers.get("Content-Type", "")
        self.body = dict(parse_qsl(self.data.decode())) if is_form else json.loads(self.data or "null")
        self.server.requests.append(self)
        script = self.server.script
        with contextlib.suppress(OSError):  # the client hung up
            script[min(len(self.server.requests), len(script)) - 1](self)

    do_CONNECT = do_POST

    def begin(self, status=200, kind="application/json", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def answer(self, body, status=200, **more):
        self.begin(status, **more)
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def stream(self, *events, kind="text/event-stream"):
        self.answer("".join(f"data: {json.dumps(event)}\n\n" for event in events), kind=kind)

    def hang(self):
        self.server.ended.wait()

    def log_message(self, *_):
        pass
