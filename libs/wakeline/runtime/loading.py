"""Find the tools, or the intents, in the files and modules that the settings name."""

import importlib
import importlib.util
import sys
import traceback
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Protocol, TypeVar

from wakeline.errors import Invalid
from wakeline.settings.config import Sources


class _Named(Protocol):
    @property
    def name(self) -> str: ...


T = TypeVar("T", bound=_Named)


def load(kind: type[T], settings: Sources, folder: Path, taken: Collection[str] = ()) -> list[T]:
    what = kind.__name__.lower()
    if settings.modules:
        sys.path.append(str(folder))
    sources: dict[str, Callable[[], ModuleType]] = {
        **{str(folder / name): partial(_import_file, folder / name) for name in settings.files},
        **{name: partial(importlib.import_module, name) for name in settings.modules},
    }
    loaded: dict[str, T] = {}
    for source, read in sources.items():
        try:
            found = [each for each in vars(read()).values() if isinstance(each, kind)]
        except (Exception, SystemExit) as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == source]
            place = f"{source}, line {lines[-1]}" if lines else source
            raise Invalid(f"can't load {what}s from {place}: {type(error).__name__}: {error}") from error
        if not found:
            raise Invalid(f"{source} has no {what}s: mark a function with @{what}(...) from wakeline.{what}s")
        for each in found:
            if each.name in taken or loaded.setdefault(each.name, each) is not each:
                raise Invalid(f"{source}: the {what} name {each.name!r} is taken")
    return list(loaded.values())


def _import_file(path: Path) -> ModuleType:
    """As Python runs a script: its own folder is importable."""
    path.stat()
    if (loaded := sys.modules.get(path.stem)) and getattr(loaded, "__file__", None) == str(path):
        return loaded
    name = f"wakeline_loaded_{len(sys.modules)}" if loaded else path.stem
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError("the file's name must end in .py")
    sys.path.append(str(path.parent))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
