"""Kimi, from 月之暗面 Moonshot AI."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, ClassVar

from scenecall.providers.faults import Fault
from scenecall.providers.profile import Profile

_FROM_K3 = re.compile(r"kimi-k[3-9]")


class Kimi(Profile):
    """Alone, this class is for the K2 models."""

    base_url = "https://api.moonshot.cn/v1"
    other_priced_hosts = ("api.moonshot.ai",)
    api_key_variable = "MOONSHOT_API_KEY"

    cap_field = "max_completion_tokens"
    cache_write_markup = Decimal(1)
    reads_thinking_from_extra_body = True

    takes_sampling = False
    most_stop_sequences = 5
    longest_stop_bytes = 32
    needs_whole_tools = True
    needs_reasoning_back = True

    # OpenAI's SDK has this name for any 403, so it is not in the shared table.
    error_codes: ClassVar[Mapping[str, Fault]] = {
        **Profile.error_codes,
        "permission_denied_error": Fault.NO_MODEL,
    }

    def for_model(self, model: str) -> Profile:
        return _K3() if _FROM_K3.match(model) else self

    def cannot_stop_thinking(self, model: str) -> bool:
        return bool(_FROM_K3.match(model)) or model.startswith("kimi-k2.7-code")

    def thinking_fields(self, asked_to_think: bool, always_thinks: bool) -> dict[str, Any]:
        # Always sent, because it thinks unless it is told not to.
        return {"thinking": {"type": "enabled" if asked_to_think or always_thinks else "disabled"}}

    def can_force_tool(self, thinks: bool) -> bool:
        return False

    def can_name_tool(self, thinks: bool) -> bool:
        return not thinks


class _K3(Kimi):
    def thinking_fields(self, asked_to_think: bool, always_thinks: bool) -> dict[str, Any]:
        # It has no switch, and its default effort would use up any allowance.
        return {"reasoning_effort": "high" if asked_to_think else "low"}

    def can_force_tool(self, thinks: bool) -> bool:
        return True

    def can_name_tool(self, thinks: bool) -> bool:
        return False


PROFILE = Kimi()
