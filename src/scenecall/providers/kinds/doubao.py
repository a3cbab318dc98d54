"""豆包 Doubao, on Volcengine's Ark (火山方舟)."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from scenecall.providers.faults import Fault
from scenecall.providers.profile import CapField, Profile

HOSTS = ("ark.*.volces.com", "ark.*.bytepluses.com")

_CANNOT_THINK = re.compile(r"doubao-(1[.-]5-)?(pro|lite|vision)")
_THINKS_ALWAYS = re.compile(r"-thinking|-r1|glm-5[.-]3|kimi-k3")


class Doubao(Profile):
    """Alone, this class is for a model that its name does not reveal, such as `ep-…`."""

    base_url = "https://ark.cn-beijing.volces.com/api/v3"
    embedding_batch_size = 10
    api_key_variable = "ARK_API_KEY"

    cap_field: ClassVar[CapField] = "max_completion_tokens"
    max_tokens_bounds_reasoning: ClassVar[bool | None] = False
    reads_thinking_from_extra_body = True

    most_stop_sequences = 4

    # Other servers use this code for a rate limit, so it is not in the shared table.
    error_codes: ClassVar[Mapping[str, Fault]] = {
        **Profile.error_codes,
        "QuotaExceeded": Fault.NO_MODEL,
    }

    def for_model(self, model: str) -> Profile:
        if _CANNOT_THINK.match(model):
            return _OlderModel()
        return _Seed() if model.startswith("doubao-seed") else self

    def cannot_stop_thinking(self, model: str) -> bool:
        return bool(_THINKS_ALWAYS.search(model))

    def thinking_fields(self, asked_to_think: bool, always_thinks: bool) -> dict[str, Any]:
        # Always sent, because it thinks unless it is told not to.
        return {"thinking": {"type": "enabled" if asked_to_think or always_thinks else "disabled"}}

    def classify(self, status: int, codes: Sequence[str], message: str) -> Fault:
        # With these words, `QuotaExceeded` is a full queue and not the end of a free trial.
        if status == 429 and message.startswith("The request has exceeded the quota"):
            return Fault.RATE_LIMITED
        return super().classify(status, codes, message)


class _Seed(Doubao):
    most_stop_sequences = 0  # No model that is able to think supports them.


class _OlderModel(Doubao):
    cap_field = "max_tokens"
    max_tokens_bounds_reasoning = True
    takes_tool_choice = False

    def thinking_fields(self, asked_to_think: bool, always_thinks: bool) -> dict[str, Any]:
        return {}


PROFILE = Doubao()
