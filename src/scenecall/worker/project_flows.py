"""Find a project's own workflows and activities, for `scenecall dev` to serve."""

import importlib
import inspect
import logging
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from scenecall.client.declared_agents import temporal_name
from scenecall.contract.agent_tools import is_activity, is_workflow
from scenecall.project import Project
from scenecall.project.loading import make_importable
from scenecall.worker.declared_tools import needs_instance

DEFAULT_MODULES = ("workflows", "activities")

logger = logging.getLogger(__name__)


@dataclass
class ProjectFlows:
    workflows: list[type] = field(default_factory=list)
    activities: list[Callable[..., Any]] = field(default_factory=list)


def find_flows(project: Project) -> ProjectFlows:
    """Import the project's modules, and return what they define. Log what is left out, and why."""
    root, named = project.path.parent, project.config.dev_modules
    if named is None:
        named = [name for name in DEFAULT_MODULES if (root / name).is_dir()]
    make_importable(root)
    by_name: dict[tuple[str, str | None], list[Any]] = {}
    for module in dict.fromkeys(module for name in named for module in _modules_in(root, name)):
        for code in _code_in(module, root):
            if code not in (same := by_name.setdefault(temporal_name(code), [])):
                same.append(code)
    flows = ProjectFlows()
    for (kind, name), (code, *others) in by_name.items():
        if why := _why_not_served(code, others):
            logger.warning("The %s %s is not served: %s", kind, name, why)
        elif kind == "activity":
            flows.activities.append(code)
        else:
            flows.workflows.append(code)
    return flows


def _modules_in(root: Path, name: str) -> Iterator[str]:
    """Yield the module, and if it is a folder of the project, those in it apart from tests."""
    yield name
    for path in sorted(root.joinpath(*name.split(".")).rglob("*.py")):
        parts = path.relative_to(root).with_suffix("").parts
        is_test = "tests" in parts or path.stem.startswith(("test_", "conftest"))
        if all(map(str.isidentifier, parts)) and not is_test and path.stem != "__main__":
            yield ".".join(parts).removesuffix(".__init__")


def _code_in(module: str, root: Path) -> Iterator[Any]:
    try:
        values = list(vars(importlib.import_module(module)).values())
    except (Exception, SystemExit) as error:
        logger.warning(
            "Nothing in %s is served: importing it raised %s", module, _told(error, root)
        )
        return
    for function in filter(inspect.isroutine, values):
        if is_activity(function) and not _is_ours(function):
            yield function
    bound = {method.__func__ for method in filter(inspect.ismethod, values)}
    for value in filter(inspect.isclass, values):
        if not _is_ours(value):
            if "__temporal_workflow_definition" in vars(value) or is_activity(value):
                yield value
            methods = filter(inspect.isfunction, vars(value).values())
            yield from (each for each in methods if is_activity(each) and each not in bound)


def _is_ours(code: Any) -> bool:
    return str(code.__module__).partition(".")[0] == "scenecall"


def _why_not_served(code: Any, others: list[Any]) -> str | None:
    if others:
        return f"both {code.__module__} and {others[0].__module__} have one of that name."
    if needs_instance(code):
        return "it needs an instance of its class. Serve it from a worker of your own."
    if is_workflow(code):
        restrictions = SandboxRestrictions.default.with_passthrough_modules("scenecall")
        try:  # A worker does the same, and refuses to start if it fails.
            definition = getattr(code, "__temporal_workflow_definition")
            SandboxedWorkflowRunner(restrictions).prepare_workflow(definition)
        except Exception as error:
            return f"Temporal's sandbox refuses it. {type(error).__name__}: {error}"
    return None


def _told(error: BaseException, root: Path) -> str:
    """Return the error, with the last line of the project's own that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(root)]
    place = f" ({own[-1].filename}:{own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"
