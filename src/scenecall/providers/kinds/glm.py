"""智谱 GLM."""

from collections.abc import Mapping
from typing import Any, ClassVar

from scenecall.providers.profile import Profile


class GLM(Profile):
    base_url = "https://open.bigmodel.cn/api/paas/v4"
    embedding_batch_size = 64
    other_priced_hosts = ("api.z.ai",)
    api_key_variable = "GLM_API_KEY"
    name_in_traces = "zhipu"
    needs_filing = True

    highest_temperature = 1.0
    lowest_top_p = 0.01
    sampling_decimals = 2
    most_stop_sequences = 4
    needs_whole_tools = True
    takes_json_schema = False
    takes_tool_choice = False
    needs_reasoning_back = True
    stream_fields: ClassVar[Mapping[str, Any]] = {}  # It reports usage without being asked.

    def cannot_stop_thinking(self, model: str) -> bool:
        return model.lower().startswith("glm-5.3")

    def thinking_fields(self, asked_to_think: bool, always_thinks: bool) -> dict[str, Any]:
        if always_thinks:
            # These models refuse "disabled", and their default effort would use up any allowance.
            effort = "high" if asked_to_think else "low"
            return {"thinking": {"type": "enabled"}, "reasoning_effort": effort}
        return {"thinking": {"type": "enabled" if asked_to_think else "disabled"}}


PROFILE = GLM()
