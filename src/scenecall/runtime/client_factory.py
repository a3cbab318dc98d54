"""The project's own function for making a Temporal client, which `client_factory` names."""

import asyncio
import concurrent.futures
import functools
import importlib
import inspect
import re
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from temporalio.client import Client

from scenecall.errors import ConfigError, SceneError, Unavailable
from scenecall.project.loading import make_importable
from scenecall.runtime import codec, converter

TIMEOUT_SECONDS = 20
"""It may have to fetch a key before it connects."""

_VARIABLE_NAME = re.compile(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+")

T = TypeVar("T")


@dataclass(frozen=True)
class ClientFactory:
    name: str
    function: Callable[..., Any]
    address_parameter: inspect.Parameter | None

    @classmethod
    async def load(cls, name: str, project_folder: Path) -> Self:
        """Import the function that `module:function` names, or raise ConfigError."""
        module_name, _, path = name.partition(":")
        make_importable(project_folder)
        # A module that connects as it is imported holds its own import lock.
        module = sys.modules.get(module_name) or await _guarded(
            name, _in_thread(functools.partial(importlib.import_module, module_name))
        )
        try:
            function: Any = functools.reduce(getattr, path.split("."), module)
        except AttributeError:
            raise ConfigError(f"client_factory {name}: {module_name} has no '{path}'.") from None
        if not callable(function):
            raise ConfigError(f"client_factory {name} is {_kind_of(function)}, not a function.")
        return cls(name, function, _address_parameter(name, function))

    @property
    def connects_by_itself(self) -> bool:
        return self.address_parameter is None

    async def connect(self, address: str | None = None) -> Client:
        """Call the function, and return its client with what scenecall adds to it."""
        made = await _guarded(self.name, self._call(address))
        if not isinstance(made, Client):
            raise ConfigError(
                f"client_factory {self.name} returned {_kind_of(made)}. "
                "It must return a temporalio.client.Client."
            )
        client = converter.with_our_defaults(made)
        if problem := await _guarded(self.name, codec.why_unusable(client), "its codec"):
            raise ConfigError(f"client_factory {self.name}: {problem}")
        return client

    async def _call(self, address: str | None) -> object:
        call, parameter = self.function, self.address_parameter
        if parameter and parameter.kind is parameter.POSITIONAL_ONLY:
            call = functools.partial(call, address)
        elif parameter:
            call = functools.partial(call, **{parameter.name: address})
        made = await _in_thread(call)  # A plain function may block, or run a loop of its own.
        return await made if inspect.isawaitable(made) else made


def _address_parameter(name: str, function: Callable[..., Any]) -> inspect.Parameter | None:
    """Return the parameter that is named `address` or has no default, if there is one."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # A built-in function.
        return None
    wanted = [
        each
        for each in parameters
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        and (each.name == "address" or each.default is each.empty)
    ]
    if len(wanted) > 1:
        raise ConfigError(
            f"client_factory {name} needs {' and '.join(each.name for each in wanted)}. "
            "It must take nothing, or only the server's address."
        )
    return wanted[0] if wanted else None


async def _guarded(name: str, work: Awaitable[T], who: str = "it") -> T:
    """Wait for the project's code, and raise whatever goes wrong there as our own error."""
    limit = asyncio.timeout(TIMEOUT_SECONDS)
    try:
        async with limit:
            return await work
    except (Exception, SystemExit) as error:
        if limit.expired():
            problem = f"{who} did not finish in {TIMEOUT_SECONDS:g} s"
            raise Unavailable(f"client_factory {name}: {problem}.") from None
        raise _without_secrets(f"client_factory {name}", who, error) from None


def _without_secrets(start: str, who: str, error: BaseException) -> SceneError:
    """Return an error that says what was raised and where. Its own text could hold a key."""
    if isinstance(error, ModuleNotFoundError) and error.name:
        return ConfigError(
            f"{start}: there is no module '{error.name}' in the project's folder, or installed."
        )
    if isinstance(error, RuntimeError) and str(error).startswith("Failed client connect"):
        refused = ": the connection was refused" if "refused" in str(error).lower() else ""
        return Unavailable(f"{start} cannot reach Temporal{refused}. Check its address and TLS.")
    raised = f"{start}: {who} raised {type(error).__name__}{_place_of(error)}."
    if isinstance(error, KeyError) and _VARIABLE_NAME.fullmatch(key := str(error).strip("'")):
        return ConfigError(f"{raised} Is {key} set?")
    return ConfigError(f"{raised} Its text could hold a key: call the function yourself to see it.")


def _place_of(error: BaseException) -> str:
    """Return the first line of the project's code that the error passed through."""
    if isinstance(error, SyntaxError):
        return f" at {error.filename}:{error.lineno}"
    for frame, line in traceback.walk_tb(error.__traceback__):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package not in {"scenecall", "temporalio", *sys.stdlib_module_names}:
            return f" at {frame.f_code.co_filename}:{line}"
    return ""


def _kind_of(value: object) -> str:
    return "None" if value is None else f"a {type(value).__name__}"


async def _in_thread(function: Callable[[], T]) -> T:
    """Run a function as `asyncio.to_thread` would, but let the program exit if it hangs."""
    outcome: concurrent.futures.Future[T] = concurrent.futures.Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="scenecall-client-factory", daemon=True).start()
    return await asyncio.wrap_future(outcome)
