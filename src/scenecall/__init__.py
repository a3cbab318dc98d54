"""Durable, accounted for and capped LLM calls, on Temporal."""

import contextlib
import sys
from typing import TYPE_CHECKING, Any


def _outside_sandbox() -> contextlib.AbstractContextManager[None]:
    """Temporal's sandbox would load a second copy of each class, which `except` would miss."""
    if type(sys.modules) is dict:  # The sandbox puts a class of its own there.
        return contextlib.nullcontext()
    from temporalio import workflow

    return workflow.unsafe.imports_passed_through()


with _outside_sandbox():
    from scenecall.errors import (
        AnswerErased,
        AnswerTooLarge,
        AttemptLimitReached,
        BreakerOpen,
        BudgetExceeded,
        CallCancelled,
        ConfigError,
        ContentRefused,
        DeadlineExceeded,
        IdempotencyConflict,
        InvalidInput,
        InvalidOutput,
        OutputTruncated,
        PromptRefused,
        ProviderError,
        ProviderNotFiled,
        RouteFailed,
        RoutesExhausted,
        SceneError,
        ScenePaused,
        StepLimitReached,
        Unavailable,
        UnknownCall,
        UnknownScene,
        VolatilePrefix,
    )

if TYPE_CHECKING:
    from scenecall.blocking import BlockingScenes, connect_blocking
    from scenecall.client import Scenes, connect
    from scenecall.handle import CallHandle
    from scenecall.plugin import ScenecallPlugin
    from scenecall.prompts import PromptRegistry
    from scenecall.prompts.definitions import register_helper, register_partial, register_prompt
    from scenecall.results import CallResult, StreamEvent
    from scenecall.schemas import register_schema
    from scenecall.tools import Tool
    from scenecall.worker import run_worker

# Imported on first use: the workflow sandbox and `scenecall --help` both load this module.
_MODULES = {
    "BlockingScenes": "blocking",
    "CallHandle": "handle",
    "CallResult": "results",
    "PromptRegistry": "prompts",
    "ScenecallPlugin": "plugin",
    "Scenes": "client",
    "StreamEvent": "results",
    "Tool": "tools",
    "connect": "client",
    "connect_blocking": "blocking",
    "register_helper": "prompts.definitions",
    "register_partial": "prompts.definitions",
    "register_prompt": "prompts.definitions",
    "register_schema": "schemas",
    "run_worker": "worker",
}

__all__ = [
    "AnswerErased",
    "AnswerTooLarge",
    "AttemptLimitReached",
    "BlockingScenes",
    "BreakerOpen",
    "BudgetExceeded",
    "CallCancelled",
    "CallHandle",
    "CallResult",
    "ConfigError",
    "ContentRefused",
    "DeadlineExceeded",
    "IdempotencyConflict",
    "InvalidInput",
    "InvalidOutput",
    "OutputTruncated",
    "PromptRefused",
    "PromptRegistry",
    "ProviderError",
    "ProviderNotFiled",
    "RouteFailed",
    "RoutesExhausted",
    "SceneError",
    "ScenePaused",
    "ScenecallPlugin",
    "Scenes",
    "StepLimitReached",
    "StreamEvent",
    "Tool",
    "Unavailable",
    "UnknownCall",
    "UnknownScene",
    "VolatilePrefix",
    "connect",
    "connect_blocking",
    "register_helper",
    "register_partial",
    "register_prompt",
    "register_schema",
    "run_worker",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'scenecall' has no attribute '{name}'")
    with _outside_sandbox():
        return getattr(__import__(f"scenecall.{_MODULES[name]}", fromlist=[name]), name)
