"""Turn a tool's result into text before Temporal sees it.

Temporal fails an activity whose result it cannot carry, and so would run a finished tool again.
"""

import json
from typing import Any

from pydantic_core import to_jsonable_python
from temporalio import activity
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from scenecall.content.tools import MAX_RESULT_CHARACTERS, shorten_result
from scenecall.wire import TOOL_USE_PREFIX, McpListing


class ToolResults(Interceptor):
    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _AsText(next)


class _AsText(ActivityInboundInterceptor):
    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        result = await super().execute_activity(input)
        if not activity.info().activity_id.startswith(TOOL_USE_PREFIX):
            return result
        if isinstance(result, McpListing):  # It is for the agent, and not for its model.
            return result
        if not isinstance(result, str):
            plain = to_jsonable_python(result, bytes_mode="base64", fallback=str)
            result = json.dumps(plain, ensure_ascii=False)
        return shorten_result(result, MAX_RESULT_CHARACTERS)
