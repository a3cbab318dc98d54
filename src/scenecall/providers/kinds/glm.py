"""智谱 GLM."""

from collections.abc import Mapping
from typing import Any, ClassVar

from scenecall.providers.faults import Fault
from scenecall.providers.profile import Profile


class GLM(Profile):
    base_url = "https://open.bigmodel.cn/api/paas/v4"
    api_key_variable = "GLM_API_KEY"
    name_in_traces = "zhipu"
    needs_filing = True

    highest_temperature = 1.0
    takes_json_schema = False
    takes_tool_choice = False
    needs_reasoning_back = True
    stream_fields: ClassVar[Mapping[str, Any]] = {}  # It reports usage without being asked.

    # Arrears, quotas and rate limits all come as HTTP 429.
    error_codes: ClassVar[Mapping[str, Fault]] = {
        **Profile.error_codes,
        **{str(code): Fault.QUOTA for code in range(1308, 1322)},
        "1113": Fault.NO_BALANCE,
        "1261": Fault.TOO_LONG,
        "1301": Fault.MODERATION,
        "1312": Fault.RATE_LIMITED,
    }

    def thinking_fields(self, asked_to_think: bool, always_thinks: bool) -> dict[str, Any]:
        if always_thinks:
            # These models refuse "disabled", and their default effort would use up any allowance.
            effort = "high" if asked_to_think else "low"
            return {"thinking": {"type": "enabled"}, "reasoning_effort": effort}
        return {"thinking": {"type": "enabled" if asked_to_think else "disabled"}}


PROFILE = GLM()
