"""Find the tools in the files and modules that the settings name."""

import importlib
import importlib.util
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from wakeline.domain.calls import ASK_HUMAN, ROBOT_TOOLS
from wakeline.errors import Invalid
from wakeline.settings.config import Tools
from wakeline.tools import Tool


def load_tools(settings: Tools, folder: Path) -> list[Tool[..., Any]]:
    if settings.modules:
        sys.path.append(str(folder))
    sources: dict[str, Callable[[], ModuleType]] = {
        **{str(folder / name): partial(_import_file, folder / name) for name in settings.files},
        **{name: partial(importlib.import_module, name) for name in settings.modules},
    }
    tools: dict[str, Tool[..., Any]] = {}
    for source, load in sources.items():
        try:
            found = [each for each in vars(load()).values() if isinstance(each, Tool)]
        except Exception as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == source]
            place = f"{source}, line {lines[-1]}" if lines else source
            raise Invalid(f"can't load tools from {place}: {type(error).__name__}: {error}") from error
        if not found:
            raise Invalid(f"{source} has no tools: mark a function with @tool(effect=...) from wakeline.tools")
        for each in found:
            name = each.spec.name
            if name in (ASK_HUMAN, *ROBOT_TOOLS) or tools.setdefault(name, each) is not each:
                raise Invalid(f"{source}: there is already a tool named {name!r}")
    return list(tools.values())


def _import_file(path: Path) -> ModuleType:
    """As Python runs a script: its own folder is importable."""
    path.stat()
    if (loaded := sys.modules.get(path.stem)) and getattr(loaded, "__file__", None) == str(path):
        return loaded
    name = f"wakeline_tools_{len(sys.modules)}" if loaded else path.stem
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError("a tool file's name must end in .py")
    sys.path.append(str(path.parent))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
