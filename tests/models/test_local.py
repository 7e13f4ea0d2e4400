"""The embedded model, on tiny random weights made here and a hub that runs on loopback."""

import errno
import hashlib
import json
import os
import signal
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from clearcrew.errors import SetupError
from clearcrew.models import _local

pytestmark = pytest.mark.skipif(not _local.is_installed(), reason="needs the local extra")
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")

TEMPLATE = "{% for m in messages %}<s>{{ m.role }}\n{{ m.content }}</s>\n{% endfor %}<s>assistant\n"
SERVE = "import sys; from clearcrew.models._local import serve; url, key = serve(sys.argv[1])\n"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CLEARCREW_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "models"


@pytest.fixture
def weights(tmp_path):
    import gguf
    import ml_dtypes
    import numpy as np
    from safetensors.numpy import save_file

    tokens = ["<s>", "</s>", *gguf.vocab.bytes_to_unicode().values(), "ab"]
    shapes = {"embed_tokens": (len(tokens), 64), "norm": (64,)}
    for name in ("self_attn.q", "self_attn.o", "mlp.gate", "mlp.up", "mlp.down"):
        shapes[f"layers.0.{name}_proj"] = (64, 64)
    shapes |= {f"layers.0.self_attn.{name}_proj": (32, 64) for name in "kv"}
    shapes |= {f"layers.0.{name}_layernorm": (64,) for name in ("input", "post_attention")}
    random = np.random.default_rng(0)
    folder = tmp_path / "tiny"
    folder.mkdir()
    tensors = {
        f"model.{k}.weight": random.normal(size=v).astype(ml_dtypes.bfloat16) for k, v in shapes.items()
    }
    save_file(tensors, folder / "model.safetensors")
    files = {
        "config.json": {
            "model_type": "llama",
            "num_hidden_layers": 1,
            "hidden_size": 64,
            "intermediate_size": 64,
            "num_attention_heads": 2,
            "num_key_value_heads": 1,
            "max_position_embeddings": 8192,
            "rms_norm_eps": 1e-5,
            "vocab_size": len(tokens),
            "bos_token_id": 0,
            "eos_token_id": 1,
        },
        "tokenizer.json": {
            "model": {"type": "BPE", "vocab": {t: i for i, t in enumerate(tokens)}, "merges": [["a", "b"]]},
            "pre_tokenizer": {"type": "ByteLevel"},
            "added_tokens": [{"id": i, "content": tokens[i], "special": True} for i in (0, 1)],
        },
        "tokenizer_config.json": {"chat_template": TEMPLATE},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder


@pytest.fixture
def hub(weights, tmp_path, monkeypatch):
    """Serves the `weights` folder as acme/tiny to child processes."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.seen.append((self.command, self.path))
            name = self.path.rpartition("/")[2]
            status, body = 404, b"{}"
            if self.path.startswith("/api/models/acme/tiny"):
                files = [{"rfilename": file.name} for file in weights.iterdir()]
                status, body = (
                    200,
                    json.dumps({"id": "acme/tiny", "sha": "a" * 40, "siblings": files}).encode(),
                )
            elif self.path.startswith("/acme/tiny/resolve/"):
                status, body = 200, (weights / name).read_bytes()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", "a" * 40)
            self.end_headers()
            if self.command == "GET" and name == server.stall_on:
                self.wfile.write(body[: len(body) // 2])
                server.stalled.set()
                with suppress(ConnectionError):
                    self.rfile.read()
            elif self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.stall_on, server.stalled = [], None, threading.Event()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        for variable in ("HF_HUB_OFFLINE", "HF_TOKEN"):
            monkeypatch.delenv(variable, raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def child(name, code=SERVE):
    pipe = subprocess.PIPE
    return subprocess.Popen([sys.executable, "-c", code, str(name)], stdout=pipe, stderr=pipe, text=True)


def finish(process):
    try:
        out, err = process.communicate(timeout=90)
    finally:
        process.kill()
    return process.returncode, out + err


def chat(endpoint, text="Hello", **body):
    url, key = endpoint
    body = {"messages": [{"role": "user", "content": text}], "max_tokens": 4, "temperature": 0, **body}
    headers = {"Authorization": f"Bearer {key}"}
    request = urllib.request.Request(f"{url}/chat/completions", json.dumps(body).encode(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return json.load(response)


def stored(cache):
    return sorted(file.suffix for file in cache.iterdir() if file.suffix != ".lock")


def test_importing_loads_nothing_heavy():
    code = "import sys, clearcrew.models._local as m; m.is_installed(); print(*sys.modules)"
    assert not {"numpy", "xllamacpp", "huggingface_hub"} & set(finish(child("", code))[1].split())


@pytest.mark.parametrize("quant", ["", ":q4_0", ":F16"])
def test_a_folder_is_converted_and_served_in_silence(weights, cache, capfd, quant):
    endpoint = _local.serve(f"{weights}{quant}")
    assert endpoint[0].startswith("http://127.0.0.1:")
    assert chat(endpoint)["usage"]["completion_tokens"] > 0
    assert stored(cache) == [".gguf"]
    assert capfd.readouterr() == ("", "")


def test_rotary_halves_become_neighbouring_pairs(weights, cache):
    import gguf
    from safetensors.numpy import load_file

    _local.serve(f"{weights}:F16")
    converted = {tensor.name: tensor.data for tensor in gguf.GGUFReader(next(cache.glob("*.gguf"))).tensors}
    original = load_file(weights / "model.safetensors")
    for name, rows in {"q": [0, 16, 1, 17], "k": [0, 16, 1, 17], "v": [0, 1, 2, 3]}.items():
        source = original[f"model.layers.0.self_attn.{name}_proj.weight"].astype("float32")
        assert converted[f"blk.0.attn_{name}.weight"][:4] == pytest.approx(source[rows], abs=1e-3)


def test_threads_share_one_server_that_needs_its_key(weights):
    with ThreadPoolExecutor(4) as pool:
        [(url, _)] = set(pool.map(_local.serve, [str(weights)] * 4))
    with pytest.raises(urllib.error.HTTPError, match="401"):
        chat((url, "wrong"))


def test_one_request_has_the_whole_context_and_overflow_is_an_error(weights):
    endpoint = _local.serve(str(weights), 512)
    assert chat(endpoint, "x" * 470)["usage"]["prompt_tokens"] > 470
    assert chat(endpoint, "x" * 471)["usage"]["prompt_tokens_details"]["cached_tokens"] > 460
    with pytest.raises(urllib.error.HTTPError) as error:
        chat(endpoint, "x" * 520)
    assert json.load(error.value)["error"]["type"] == "exceed_context_size_error"


def test_even_random_weights_make_a_valid_call_under_constraint(weights):
    from clearcrew._types import Message, Reply, Request, ToolSpec
    from clearcrew.models._text_tools import describe_tools, read_tool_call

    def choice(*values):
        schema = {"type": "object", "properties": {"x": {"$ref": "#/$defs/X"}}, "required": ["x"]}
        return {**schema, "$defs": {"X": {"enum": list(values)}}}

    request = Request([Message("user", "Go")], [ToolSpec("pick", "", choice(1, 2))], schema=choice("a", "b"))
    format_ = {
        "type": "json_schema",
        "json_schema": {"schema": describe_tools(request, constrained=True).schema},
    }
    endpoint, seen = _local.serve(str(weights)), set()
    for seed in range(16):
        body = chat(endpoint, response_format=format_, max_tokens=400, temperature=100, min_p=0, seed=seed)
        reply = read_tool_call(Reply(body["choices"][0]["message"]["content"]), request, constrained=True)
        seen.add(reply.message.transcript)
    assert seen <= {'pick({"x":1})', 'pick({"x":2})', '{"x":"a"}', '{"x":"b"}'}
    assert {shown[0] for shown in seen} == {"p", "{"}


def test_two_processes_download_once_and_later_ones_use_no_network(hub, cache):
    for process in [child("acme/tiny"), child("acme/tiny")]:
        code, output = finish(process)
        assert code == 0, output
    assert sum(verb == "GET" and path.endswith(".safetensors") for verb, path in hub.seen) == 1
    assert stored(cache) == [".gguf"]
    hub.seen.clear()
    assert finish(child("acme/tiny")) == (0, "")
    assert not hub.seen


def test_a_gguf_in_the_repository_is_taken_as_it_is(hub, weights, cache):
    _local.serve(str(weights))
    next(cache.glob("*.gguf")).rename(weights / "tiny-q8_0.gguf")
    (weights / "tiny-f16.gguf").write_bytes(b"not this one")
    assert finish(child("acme/tiny"))[0] == 0
    assert {path.rpartition("/")[2] for _, path in hub.seen if "/resolve/" in path} == {"tiny-q8_0.gguf"}


def test_a_killed_download_leaves_nothing_broken(hub, cache):
    hub.stall_on = "model.safetensors"
    process = child("acme/tiny")
    stalled = hub.stalled.wait(60)
    process.kill()
    assert stalled, finish(process)
    finish(process)
    hub.stall_on = None
    assert ".gguf" not in stored(cache)
    assert finish(child("acme/tiny"))[0] == 0
    assert stored(cache) == [".gguf"]


@pytest.mark.parametrize(
    ("failure", "raised", "words"),
    [(KeyboardInterrupt(), KeyboardInterrupt, None), (OSError(errno.ENOSPC, "full"), SetupError, "disk")],
)
def test_a_stopped_conversion_leaves_nothing_broken(weights, cache, monkeypatch, failure, raised, words):
    def fail(*args):
        raise failure

    with monkeypatch.context() as patch, pytest.raises(raised, match=words):
        patch.setattr("gguf.GGUFWriter.write_tensor_data", fail)
        _local.serve(str(weights))
    assert stored(cache) == []
    assert chat(_local.serve(str(weights)))["choices"]


GENERATING = """
import json, sys, threading, urllib.request
from clearcrew.models._local import serve
def generate():
    url, key = serve(sys.argv[1])
    body = {"messages": [{"role": "user", "content": "Hi"}], "stream": True, "ignore_eos": True}
    request = urllib.request.Request(
        url + "/chat/completions", json.dumps(body).encode(), {"Authorization": "Bearer " + key})
    response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    print("generating", flush=True)
    threading.Event().wait()
threading.Thread(target=generate, daemon=True).start()
try:
    while True:
        threading.Event().wait(0.1)
except KeyboardInterrupt:
    raise SystemExit(130)
"""


@posix
def test_ctrl_c_in_mid_generation_exits_cleanly(weights):
    process = child(weights, GENERATING)
    assert process.stdout.readline() == "generating\n"
    process.send_signal(signal.SIGINT)
    assert finish(process) == (130, "")


@posix
def test_a_forked_child_gets_a_server_of_its_own(weights):
    code = "import os\nif os.fork(): sys.exit(os.wait()[1] > 0)\nassert serve(sys.argv[1]) != (url, key)"
    status, output = finish(child(weights, SERVE + code))
    assert status == 0, output


def test_published_gguf_is_tried_first_and_the_size_is_said_before_a_download(hub, cache):
    code = (
        "from clearcrew.models._local import _progress, _weights\n"
        "_weights._KNOWN['acme/tiny'] = _weights.KnownModel('acme/ready-made', 'Q4_0')\n"
        "_progress.WORTH_SHOWING = 50_000\n"
    )
    status, output = finish(child("acme/tiny", code + SERVE))
    assert status == 0 and hub.seen[0][1].startswith("/api/models/acme/ready-made"), output
    assert output.index("does not have acme/ready-made") < output.index("downloading acme/tiny (0 MB)")
    assert output.index("(0 MB)") < output.index("acme/tiny: 100%")


def test_smollm3_architecture_is_converted_and_served(weights):
    config = json.loads((weights / "config.json").read_text())
    (weights / "config.json").write_text(json.dumps(config | {"model_type": "smollm3"}))
    assert chat(_local.serve(str(weights)))["usage"]["completion_tokens"]


def test_hub_failures_name_the_cause(hub, weights, monkeypatch):
    assert "SetupError: the model hub has no repository acme/absent" in finish(child("acme/absent"))[1]
    (weights / "config.json").write_text('{"model_type": "mamba"}')
    assert "SetupError: acme/tiny has the architecture 'mamba'" in finish(child("acme/tiny"))[1]
    assert not any(path.endswith(".safetensors") for _, path in hub.seen)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert "SetupError: acme/tiny is not cached yet" in finish(child("acme/tiny"))[1]


@pytest.mark.parametrize("name", ["", "no-such-model", "./absent.gguf", "a/b:../../c.gguf"])
def test_a_name_that_means_nothing_shows_the_forms(name):
    with pytest.raises(SetupError, match="neither a path"):
        _local.serve(name)


@pytest.mark.parametrize("file", ["model.safetensors", "config.json", "tokenizer.json"])
def test_damaged_weights_are_named(weights, file):
    (weights / file).write_bytes((weights / file).read_bytes()[:-9])
    with pytest.raises(SetupError, match="damaged"):
        _local.serve(str(weights))


@pytest.mark.parametrize("length", [2, 100, -5000])
def test_a_damaged_gguf_is_named(weights, cache, tmp_path, length):
    _local.serve(str(weights))
    (tmp_path / "cut.gguf").write_bytes(next(cache.glob("*.gguf")).read_bytes()[:length])
    with pytest.raises(SetupError, match=r"cut\.gguf.*damaged"):
        _local.serve(str(tmp_path / "cut.gguf"))


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(SetupError, match=r'pip install "\.\[local\]"'):
        _local.serve("acme/tiny")


@pytest.mark.real_model
@pytest.mark.smoke
def test_a_converted_real_model_knows_a_fact():
    endpoint = _local.serve("HuggingFaceTB/SmolLM2-135M-Instruct", 512)
    reply = chat(endpoint, "What is the capital of France?", max_tokens=16)
    assert "Paris" in reply["choices"][0]["message"]["content"]
