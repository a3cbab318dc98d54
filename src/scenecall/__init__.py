"""Durable, accounted for and capped LLM calls, on Temporal."""

from typing import TYPE_CHECKING, Any

from scenecall._sandbox import outside_sandbox

with outside_sandbox():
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
        FlowTooLarge,
        IdempotencyConflict,
        InvalidInput,
        InvalidOutput,
        OutputTruncated,
        PromptRefused,
        ProviderError,
        ProviderNotFiled,
        RouteFailed,
        RouteLeftOut,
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
    from scenecall.client.blocking import BlockingScenes
    from scenecall.client.call_handle import CallHandle
    from scenecall.client.scenes import Scenes
    from scenecall.connecting import connect, connect_blocking
    from scenecall.content.schemas import register_schema
    from scenecall.content.tools import Tool
    from scenecall.contract.embedding import EmbeddingResult
    from scenecall.contract.results import CallResult, StreamEvent
    from scenecall.prompts import PromptRegistry
    from scenecall.prompts.definitions import register_helper, register_partial, register_prompt
    from scenecall.runtime.env_file import load_env_file
    from scenecall.worker.plugin import ScenecallPlugin
    from scenecall.worker.running import run_worker

# Imported on first use: the workflow sandbox and `scenecall --help` both load this module.
_MODULES = {
    "BlockingScenes": "client.blocking",
    "CallHandle": "client.call_handle",
    "CallResult": "contract.results",
    "EmbeddingResult": "contract.embedding",
    "PromptRegistry": "prompts",
    "ScenecallPlugin": "worker.plugin",
    "Scenes": "client.scenes",
    "StreamEvent": "contract.results",
    "Tool": "content.tools",
    "connect": "connecting",
    "connect_blocking": "connecting",
    "load_env_file": "runtime.env_file",
    "register_helper": "prompts.definitions",
    "register_partial": "prompts.definitions",
    "register_prompt": "prompts.definitions",
    "register_schema": "content.schemas",
    "run_worker": "worker.running",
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
    "EmbeddingResult",
    "FlowTooLarge",
    "IdempotencyConflict",
    "InvalidInput",
    "InvalidOutput",
    "OutputTruncated",
    "PromptRefused",
    "PromptRegistry",
    "ProviderError",
    "ProviderNotFiled",
    "RouteFailed",
    "RouteLeftOut",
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
    "load_env_file",
    "register_helper",
    "register_partial",
    "register_prompt",
    "register_schema",
    "run_worker",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'scenecall' has no attribute '{name}'")
    with outside_sandbox():
        return getattr(__import__(f"scenecall.{_MODULES[name]}", fromlist=[name]), name)
