"""Change what a library's functions call, without changing it for the rest of the process."""

from types import FunctionType, ModuleType
from typing import Any


def copy_module(module: ModuleType) -> dict[str, Any]:
    """Return a copy of a module's names. Its functions look their globals up in that copy."""
    names = dict(vars(module))
    for name, function in vars(module).items():
        if isinstance(function, FunctionType) and function.__globals__ is vars(module):
            names[name] = FunctionType(
                function.__code__, names, name, function.__defaults__, function.__closure__
            )
            names[name].__kwdefaults__ = function.__kwdefaults__
    return names
