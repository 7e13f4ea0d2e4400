"""The import hook that stands in for `crewai` and `crewai_tools`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from clearcrew import __version__
from clearcrew.compat._table import MODULES, PACKAGES, absent, is_crewai
from clearcrew.errors import SetupError


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> Any:
        dotted = f"{self.__name__}.{name}"
        if home := MODULES[self.__name__].get(name):
            return getattr(import_module(home), name)
        if dotted in MODULES:
            return import_module(dotted)
        # `hasattr` needs this error. `from ... import` then looks for a submodule, and the finder answers.
        raise AttributeError(absent(dotted))

    def __dir__(self) -> list[str]:
        return list(MODULES[self.__name__])


class _Finder(Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not is_crewai(name):
            return None
        if name not in MODULES:
            raise ImportError(absent(name), name=name)  # Python would reword a ModuleNotFoundError
        return ModuleSpec(name, self, is_package=True)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _StandIn(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(__all__=dir(module), __version__=f"{__version__}+clearcrew")


_FINDER = _Finder()


def install() -> None:
    """Make `crewai` and `crewai_tools` imports resolve to clearcrew, in this process. Call it before them."""
    for package in PACKAGES:
        if (loaded := sys.modules.get(package)) and not isinstance(loaded, _StandIn):
            raise SetupError(
                f"The real {package} is already imported, so clearcrew cannot stand in for it. "
                f"Call clearcrew.compat.install() before anything imports {package}."
            )
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
