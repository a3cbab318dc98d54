"""Add declared agents' tools to what a worker serves."""

import inspect
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from temporalio.worker import WorkerConfig

from scenecall.client.declared_agents import load_agents, temporal_name
from scenecall.contract.agent_tools import is_activity, is_workflow
from scenecall.project import Project


def add_declared_tools(config: WorkerConfig, project: Project) -> None:
    """Add the tools of the worker's task queue. One that it was given by hand stays as it is."""
    activities, workflows = list(config.get("activities", [])), list(config.get("workflows", []))
    given = (code for code in [*activities, *workflows] if is_activity(code) or is_workflow(code))
    served = set(map(temporal_name, given))
    for _, code, queue in load_agents(project).code:
        is_ours = queue in (None, config["task_queue"]) and not needs_instance(code)
        if is_ours and temporal_name(code) not in served:
            served.add(temporal_name(code))
            (activities if is_activity(code) else workflows).append(code)
    config["activities"], config["workflows"] = activities, workflows


def add_threads_if_needed(config: WorkerConfig, default_slots: int) -> None:
    """Give the worker threads for activities that are not async. They start only when used."""
    definitions = (getattr(a, "__temporal_activity_definition", None) for a in config["activities"])
    if config.get("activity_executor") is None and any(d and not d.is_async for d in definitions):
        slots = config.get("max_concurrent_activities") or default_slots
        config["activity_executor"] = ThreadPoolExecutor(slots, "scenecall-activity")


def needs_instance(code: Any) -> bool:
    """Return whether this activity is a class, or its method, which only its owner can set up."""
    if not is_activity(code):
        return False
    return inspect.isclass(code) or "self" in list(inspect.signature(code).parameters)[:1]
