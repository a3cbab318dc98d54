"""Turn the tools that a caller gives into what an agent needs to run them."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, Protocol, runtime_checkable

from scenecall.content import schemas, tools
from scenecall.content.tools import ApprovalRule, Tool
from scenecall.errors import InvalidInput
from scenecall.wire import AgentTool


@runtime_checkable
class RunnableTool(Protocol):
    approval: ApprovalRule

    def definition(self) -> Mapping[str, Any]: ...

    def agent_tool(self) -> AgentTool:
        """Return how the tool is run, apart from its approval."""


@dataclass(frozen=True)
class WorkflowTool:
    """A workflow of your own as a tool. Its class's docstring and its `run` describe it."""

    workflow: type
    """The workflow's class."""
    approval: ApprovalRule = False
    """Which uses a person must approve."""
    timeout: timedelta | None = None
    """The time limit for the workflow."""
    task_queue: str | None = None
    """The task queue that serves the workflow. Default: the agent's."""

    def definition(self) -> Mapping[str, Any]:
        """Internal. Return the tool as it is described to the model."""
        found = self._temporal_definition()
        own_text = inspect.cleandoc(self.workflow.__doc__ or "")
        described = tools.describe(found.run_fn)
        return described | {"name": found.name, "description": own_text or described["description"]}

    def agent_tool(self) -> AgentTool:
        """Internal. Return the tool in the form that an agent's workflow carries."""
        found = self._temporal_definition()
        return AgentTool(
            name=found.name,
            arguments=[p.name for p in tools.parameters_of(found.run_fn)],
            defaults=tools.defaults_of(found.run_fn),
            timeout_seconds=_seconds_of(self.timeout) if self.timeout else 0,
            task_queue=self.task_queue,
            workflow=found.name,
        )

    def _temporal_definition(self) -> Any:
        if not is_workflow(self.workflow):
            raise InvalidInput(f"{self.workflow!r} lacks @workflow.defn.")
        return getattr(self.workflow, "__temporal_workflow_definition")


def is_workflow(given: object) -> bool:
    return hasattr(given, "__temporal_workflow_definition")


def is_activity(given: object) -> bool:
    return hasattr(given, "__temporal_activity_definition")


def with_options(tool: Any) -> Any:
    """Return a bare workflow class as a tool with the default options, and any other as it is."""
    return WorkflowTool(tool) if is_workflow(tool) else tool


def agent_tool(tool: Any) -> AgentTool:
    if isinstance(tool, RunnableTool):
        return with_approval(tool.agent_tool(), tool.approval)
    tool = tool if isinstance(tool, Tool) else Tool(tool)
    if not is_activity(tool.activity):
        raise InvalidInput(f"A tool is an activity, and {tool.activity!r} lacks @activity.defn.")
    if tool.attempts < 1:
        raise InvalidInput("A tool's attempts are 1 or more.")
    run = AgentTool(
        name=tools.name_of(tool.activity),
        arguments=[p.name for p in tools.parameters_of(tool.activity)],
        defaults=tools.defaults_of(tool.activity),
        timeout_seconds=_seconds_of(tool.timeout),
        attempts=tool.attempts,
        task_queue=tool.task_queue,
    )
    return with_approval(run, tool.approval)


def _seconds_of(timeout: object) -> float:
    if not isinstance(timeout, timedelta):
        raise InvalidInput("A tool's timeout is a timedelta, such as timedelta(seconds=10).")
    return timeout.total_seconds()


def with_approval(tool: AgentTool, rule: ApprovalRule) -> AgentTool:
    if isinstance(rule, Mapping):
        _require_arguments(tool, list(rule))
        return replace(tool, approval=True, approval_schema=_approval_schema(tool, rule))
    if callable(rule):
        return _with_approval_activity(tool, rule)
    return replace(tool, approval=bool(rule))


def _approval_schema(tool: AgentTool, rule: Mapping[str, Any]) -> str:
    try:
        schemas.check_form(text := schemas.schema_text({"properties": dict(rule)}))
    except (ValueError, TypeError) as error:
        raise InvalidInput(
            f"The approval of tool '{tool.name}' should give arguments their JSON Schemas, "
            f'as in {{"amount": {{"exclusiveMinimum": 100}}}}: {error}'
        ) from None
    return text


def _with_approval_activity(tool: AgentTool, check: Callable[..., Any]) -> AgentTool:
    if not is_activity(check):
        raise InvalidInput(
            f"The approval of tool '{tool.name}' is a function, which only a worker can run. Give "
            'it @activity.defn, or write a rule such as {"amount": {"exclusiveMinimum": 100}}.'
        )
    _require_arguments(tool, names := [p.name for p in tools.parameters_of(check)])
    name = tools.name_of(check)
    return replace(tool, approval=True, approval_activity=name, approval_arguments=names)


def _require_arguments(tool: AgentTool, names: list[str]) -> None:
    if unknown := [name for name in names if name not in tool.arguments]:
        raise InvalidInput(
            f"The approval of tool '{tool.name}' reads '{unknown[0]}', but its arguments are: "
            f"{', '.join(tool.arguments) or 'none'}."
        )
