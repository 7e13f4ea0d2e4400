"""A toy embedding model, and a server on loopback that offers it over each provider's API."""

import json
import re
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from clearcrew import LLM
from clearcrew.models._embed.space import PROBE

KEY = "sk-embed-0123456789abcdefghij"
TOPICS = ["dog|puppy", "refund|money", "parking|automobile", "crash|freez"]
FACTS = ["Refunds take 14 days.", "Parking costs nothing.", "Dogs are welcome.", "We open at nine."]


def vector(text, topics=TOPICS):
    """Not of unit length. As with e5, even unrelated texts have a high cosine."""
    hits = [4.0 * bool(re.search(topic, text.lower())) for topic in topics]
    return [*hits, 0.0 if any(hits) else 4.0, 7.0]


def by_topic(texts):
    return [vector(text) for text in texts]


def as_served(texts, topics=TOPICS):
    """A real model gives no two sentences quite the same vector."""
    return [[*vector(text, topics)[:-1], 7 + zlib.crc32(text.encode()) / 2**32 / 20] for text in texts]


class Posted(NamedTuple):
    path: str
    headers: dict
    body: dict
    texts: list


def _texts_in(body):
    if "requests" in body:
        return [each["content"]["parts"][0]["text"] for each in body["requests"]]
    if "instances" in body:
        return [each["content"] for each in body["instances"]]
    if "content" in body:
        return [body["content"]["parts"][0]["text"]]
    return body.get("input") or body.get("texts") or [body["inputText"]]


def _reply_to(posted, vectors):
    tokens = sum(len(text) // 4 for text in posted.texts)
    if posted.path.endswith(":batchEmbedContents"):
        return {"embeddings": [{"values": each} for each in vectors]}
    if posted.path.endswith(":embedContent"):
        return {"embedding": {"values": vectors[0]}, "usageMetadata": {"promptTokenCount": tokens}}
    if posted.path.endswith(":predict"):
        return {
            "predictions": [
                {"embeddings": {"values": v, "statistics": {"token_count": 3.0}}} for v in vectors
            ]
        }
    if "inputText" in posted.body:
        return {"embedding": vectors[0], "inputTextTokenCount": tokens}
    if "texts" in posted.body:
        return {"embeddings": vectors, "response_type": "embeddings_floats"}
    if posted.path == "/api/embed":
        return {"embeddings": vectors, "prompt_eval_count": tokens}
    data = [{"object": "embedding", "index": n, "embedding": each} for n, each in enumerate(vectors)]
    return {"data": data[::-1], "usage": {"prompt_tokens": tokens, "total_tokens": tokens}}


class EmbeddingServer:
    """`answer` may return a status and a body for a request, in place of the usual reply."""

    def __init__(self):
        self.posted, self.embed, self.answer = [], as_served, lambda posted: None
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                headers = {name.lower(): value for name, value in self.headers.items()}
                server.posted.append(posted := Posted(self.path, headers, body, _texts_in(body)))
                status, reply = server.answer(posted) or (200, _reply_to(posted, server.embed(posted.texts)))
                self.send_response(status)
                self.send_header("Content-Length", str(len(data := json.dumps(reply).encode())))
                self.send_header("retry-after-ms", "1")
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()

    @property
    def texts(self):
        """All but the sentence that shows which model answers."""
        return [text for posted in self.posted for text in posted.texts if text != PROBE]

    def llm(self, model="vllm/toy", **options):
        return LLM(model, **{"base_url": self.url, "api_key": KEY} | options)

    def use_tls(self, context):
        accept = self._http.get_request

        def accept_securely():
            connection, address = accept()
            return context.wrap_socket(connection, server_side=True), address

        self._http.get_request, self.url = accept_securely, self.url.replace("http:", "https:")

    def close(self):
        self._http.shutdown()
        self._http.server_close()
