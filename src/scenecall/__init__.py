"""Durable, accounted for and capped LLM calls, on Temporal."""

from typing import TYPE_CHECKING, Any

from scenecall._sandbox import outside_sandbox

with outside_sandbox():
    from scenecall.errors import (
        AgentEnded,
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
    from scenecall.client.agent_handle import AgentHandle
    from scenecall.client.blocking import BlockingScenes
    from scenecall.client.call_handle import CallHandle
    from scenecall.client.scenes import Scenes
    from scenecall.connecting import connect, connect_blocking
    from scenecall.content.schemas import register_schema
    from scenecall.content.tools import Tool
    from scenecall.contract.agent_events import AgentEvent, ApprovalRecord
    from scenecall.contract.agent_tools import WorkflowTool
    from scenecall.contract.child_tools import SceneTool, SubAgent
    from scenecall.contract.embedding import EmbeddingResult
    from scenecall.contract.mcp_tools import McpTools
    from scenecall.contract.results import CallResult, StreamEvent
    from scenecall.contract.tool_context import tool_context
    from scenecall.prompts import PromptRegistry
    from scenecall.prompts.definitions import register_helper, register_partial, register_prompt
    from scenecall.runtime.env_file import load_env_file
    from scenecall.wire import ToolContext
    from scenecall.worker.plugin import ScenecallPlugin
    from scenecall.worker.running import run_worker

# Imported on first use: the workflow sandbox and `scenecall --help` both load this module.
_MODULES = {
    "AgentEvent": "contract.agent_events",
    "AgentHandle": "client.agent_handle",
    "ApprovalRecord": "contract.agent_events",
    "BlockingScenes": "client.blocking",
    "CallHandle": "client.call_handle",
    "CallResult": "contract.results",
    "EmbeddingResult": "contract.embedding",
    "McpTools": "contract.mcp_tools",
    "PromptRegistry": "prompts",
    "SceneTool": "contract.child_tools",
    "ScenecallPlugin": "worker.plugin",
    "Scenes": "client.scenes",
    "StreamEvent": "contract.results",
    "SubAgent": "contract.child_tools",
    "Tool": "content.tools",
    "ToolContext": "wire",
    "WorkflowTool": "contract.agent_tools",
    "connect": "connecting",
    "connect_blocking": "connecting",
    "load_env_file": "runtime.env_file",
    "register_helper": "prompts.definitions",
    "register_partial": "prompts.definitions",
    "register_prompt": "prompts.definitions",
    "register_schema": "content.schemas",
    "run_worker": "worker.running",
    "tool_context": "contract.tool_context",
}

__all__ = [
    "AgentEnded",
    "AgentEvent",
    "AgentHandle",
    "AnswerErased",
    "AnswerTooLarge",
    "ApprovalRecord",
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
    "McpTools",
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
    "SceneTool",
    "ScenecallPlugin",
    "Scenes",
    "StepLimitReached",
    "StreamEvent",
    "SubAgent",
    "Tool",
    "ToolContext",
    "Unavailable",
    "UnknownCall",
    "UnknownScene",
    "VolatilePrefix",
    "WorkflowTool",
    "connect",
    "connect_blocking",
    "load_env_file",
    "register_helper",
    "register_partial",
    "register_prompt",
    "register_schema",
    "run_worker",
    "tool_context",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'scenecall' has no attribute '{name}'")
    with outside_sandbox():
        return getattr(__import__(f"scenecall.{_MODULES[name]}", fromlist=[name]), name)
