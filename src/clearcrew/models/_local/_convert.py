"""Safetensors of the Llama and SmolLM3 architectures to GGUF, one tensor in memory at a time."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from safetensors import SafetensorError, safe_open

from clearcrew._json import Json
from clearcrew._text import format_list
from clearcrew.errors import SetupError
from clearcrew.models._local._progress import show_progress

Storage = gguf.GGMLQuantizationType
USE_GGUF = "Use a GGUF build of this model: local/<owner>/<repo>-GGUF or local/<path>.gguf."

# llama.cpp knows pre-tokenizers by name, and a wrong one silently degrades the model.
_LLAMA_3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
PRE_TOKENIZERS: dict[tuple[str, ...], str] = {
    ("Digits", "ByteLevel"): "smollm",
    ("ByteLevel",): "gpt-2",
    (_LLAMA_3_SPLIT, "ByteLevel"): "llama-bpe",
}
ARCHITECTURES = ("llama", "smollm3")  # their tensors are the same


class Tensor(NamedTuple):
    file: Path
    source: str
    name: str
    shape: tuple[int, ...]
    type: Storage

    @property
    def size(self) -> int:
        block, block_bytes = gguf.GGML_QUANT_SIZES[self.type]
        return math.prod(self.shape) // block * block_bytes


def check(folder: Path, label: str) -> None:
    """Refuse a model that cannot be converted. This needs only the small files, not the weights."""
    config = _read_json(folder / "config.json")
    if config.get("model_type") not in ARCHITECTURES:
        raise SetupError(
            f"{label} has the architecture {config.get('model_type')!r}, and only {format_list(ARCHITECTURES)}"
            f" can be converted. {USE_GGUF}"
        )
    if _rope(config).get("rope_type", _rope(config).get("type", "default")) != "default":
        raise SetupError(f"{label} uses RoPE scaling, which cannot be converted. {USE_GGUF}")
    if _pre_tokenizer(_read_json(folder / "tokenizer.json")) is None:
        raise SetupError(f"{label} has a tokenizer that cannot be converted. {USE_GGUF}")


def convert(folder: Path, target: Path, quant: str, label: str) -> None:
    check(folder, label)
    config = _read_json(folder / "config.json")
    writer = gguf.GGUFWriter(target, config["model_type"])
    try:
        tensors = list(_tensors(folder, config, gguf.GGMLQuantizationType[quant]))
        _describe_model(writer, config)
        _describe_tokenizer(writer, folder, config)
        _write(writer, tensors, config, f"converting {label} to {quant}")
    except (SafetensorError, KeyError) as error:
        raise SetupError(
            f"the files of {label} are damaged or incomplete ({error!r}). Replace those in {folder}."
        ) from error
    finally:
        writer.close()


def _read_json(path: Path) -> dict[str, Json]:
    try:
        value = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise SetupError(f"{path} is missing. A weights folder needs it beside its safetensors.") from None
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise SetupError(f"{path} is damaged: it is not a JSON object. Replace it.")
    return value


def _rope(config: dict[str, Json]) -> dict[str, Json]:
    return config.get("rope_parameters") or config.get("rope_scaling") or {}


def _pre_tokenizer(tokenizer: dict[str, Json]) -> str | None:
    if tokenizer.get("model", {}).get("type") != "BPE":
        return None
    first = tokenizer.get("pre_tokenizer") or {}
    steps = first.get("pretokenizers", [first])
    return PRE_TOKENIZERS.get(
        tuple(step.get("pattern", {}).get("Regex") or step.get("type") for step in steps)
    )


def _tensors(folder: Path, config: dict[str, Json], quant: Storage) -> Iterator[Tensor]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for file in sorted(folder.glob("model*.safetensors")):
        with safe_open(file, "numpy") as weights:
            for source in weights.keys():  # noqa: SIM118  (not a dict)
                if source.endswith("rotary_emb.inv_freq"):
                    continue  # llama.cpp computes these
                name = names.get_name(source, try_suffixes=(".weight", ".bias"))
                if name is None:
                    raise SetupError(f"{file} has the unknown tensor {source!r}. {USE_GGUF}")
                shape = tuple(weights.get_slice(source).get_shape())
                yield Tensor(file, source, name, shape, _storage_type(name, shape, quant))


def _storage_type(name: str, shape: tuple[int, ...], quant: Storage) -> Storage:
    if len(shape) == 1:
        return Storage.F32
    if shape[-1] % gguf.GGML_QUANT_SIZES[quant][0]:
        return Storage.F16
    if quant == Storage.Q4_0 and name in ("token_embd.weight", "output.weight"):
        return Storage.Q8_0  # rounding hurts most where tokens are chosen
    return quant


def _describe_model(writer: gguf.GGUFWriter, config: dict[str, Json]) -> None:
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or config["hidden_size"] // heads
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads") or heads)
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(config.get("rope_theta") or _rope(config).get("rope_theta", 10000.0))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def _describe_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Json]) -> None:
    tokenizer, settings = _read_json(folder / "tokenizer.json"), _read_json(folder / "tokenizer_config.json")
    kinds = gguf.TokenType
    known = {id_: (text, kinds.NORMAL) for text, id_ in tokenizer["model"]["vocab"].items()}
    for added in tokenizer.get("added_tokens", ()):
        known[added["id"]] = (added["content"], kinds.CONTROL if added["special"] else kinds.USER_DEFINED)
    tokens = [known.get(id_, (f"[PAD{id_}]", kinds.UNUSED)) for id_ in range(config["vocab_size"])]
    merges = tokenizer["model"]["merges"]

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_pre_tokenizer(tokenizer) or "")
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_add_bos_token(bool(settings.get("add_bos_token")) or _starts_with_special_token(tokenizer))
    for key, add in (("bos_token_id", writer.add_bos_token_id), ("eos_token_id", writer.add_eos_token_id)):
        if (id_ := config.get(key)) is not None:
            add(id_[-1] if isinstance(id_, list) else id_)
    if (template := folder / "chat_template.jinja").exists():
        writer.add_chat_template(template.read_text(encoding="utf-8"))
    elif settings.get("chat_template"):
        writer.add_chat_template(settings["chat_template"])


def _starts_with_special_token(tokenizer: dict[str, Json]) -> bool:
    last = tokenizer.get("post_processor") or {}
    return any("SpecialToken" in step.get("single", [{}])[0] for step in last.get("processors", [last]))


def _write(writer: gguf.GGUFWriter, tensors: list[Tensor], config: dict[str, Json], label: str) -> None:
    for tensor in tensors:
        writer.add_tensor_info(tensor.name, tensor.shape, np.dtype("float32"), tensor.size, tensor.type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    with show_progress(label, sum(tensor.size for tensor in tensors)) as advance:
        for tensor in tensors:
            writer.write_tensor_data(gguf.quantize(_load(tensor, config), tensor.type))
            advance(tensor.size)


def _load(tensor: Tensor, config: dict[str, Json]) -> Any:
    with safe_open(tensor.file, "numpy") as weights:
        values = weights.get_tensor(tensor.source).astype(np.float32)
    heads = config["num_attention_heads"]
    if ".attn_k." in tensor.name:
        heads = config.get("num_key_value_heads") or heads
    elif ".attn_q." not in tensor.name:
        return values
    # Transformers rotates the two halves of each head; llama.cpp rotates neighbouring pairs.
    return values.reshape(heads, 2, -1, *tensor.shape[1:]).swapaxes(1, 2).reshape(tensor.shape)
