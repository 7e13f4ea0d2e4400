"""A run keeps the default model that it began with, whatever the default has become since."""

from __future__ import annotations

from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import is_format_1
from clearcrew.journal import RunReader
from clearcrew.models._model import ModelChain
from clearcrew.models._resolve import named_default


def keep_default_model(scope: Scope, chain: ModelChain) -> ModelChain:
    """The chain to call, for one whose first model the user's code did not name."""
    record, writer, name = scope.record, scope.run.writer, chain.models[0].name
    attributes = (record or writer).row.attributes
    begun = attributes.default_model if chain.is_default else None
    if record and chain.as_begun and begun != name and (begun or is_format_1(scope)):
        models = chain.as_begun(begun).models
        # To keep a model that has never answered would hide the user's mend of MODEL behind the old error.
        if not (named_default() and _has_only_failed(record, models[0].name)):
            return chain._replace(models=models)
    elif chain.is_default and not begun and not writer.row.attributes.default_model:
        writer.row.attributes.default_model = name
        writer.stage(writer.row)
    return chain


def _has_only_failed(record: RunReader, name: str) -> bool:
    has_failed = False
    for call in record.calls:
        if call.name == name and call.output is not None:
            return False
        has_failed |= call.name == name and call.status == "failed"
    return has_failed
