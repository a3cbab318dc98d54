"""DeepSeek."""

from collections.abc import Mapping
from typing import Any, ClassVar

from scenecall.providers.profile import Profile


class DeepSeek(Profile):
    base_url = "https://api.deepseek.com"
    api_key_variable = "DEEPSEEK_API_KEY"
    balance_path = "user/balance"

    most_stop_sequences = 16
    longest_stop_bytes = 512
    takes_json_schema = False
    needs_reasoning_back = True

    statuses_of_codes: ClassVar[Mapping[str, int]] = {}  # Even its outages are invalid requests.

    def thinking_fields(self, asked_to_think: bool, always_thinks: bool) -> dict[str, Any]:
        # Always sent, because DeepSeek thinks unless it is told not to.
        return {"thinking": {"type": "enabled" if asked_to_think or always_thinks else "disabled"}}

    def can_force_tool(self, thinks: bool) -> bool:
        return not thinks


PROFILE = DeepSeek()
