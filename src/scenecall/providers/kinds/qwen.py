"""通义千问 Qwen, through the compatible mode of Alibaba's Model Studio (DashScope)."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from scenecall.providers.error_codes import look_up
from scenecall.providers.extra_body import thinking_budget
from scenecall.providers.faults import Fault
from scenecall.providers.profile import OutputCap, Profile

HOSTS = ("dashscope*.aliyuncs.com", "*.dashscope.aliyuncs.com", "*.maas.aliyuncs.com")

# `max_completion_tokens` is documented from Qwen3.5-Plus, Qwen3.5-Flash and Qwen3.7-Max on, and
# for the recent models of other vendors, unless a third party serves them (`party/model`).
_OLDER = re.compile(r"qwen-|qwen[12]|qwen3-|qwen3\.[56]-max|qwen3\.\d+-(\d|omni)|qwq|qvq")
_OLDER_OF_OTHERS = re.compile(r".*/|deepseek-(v3|r1)|glm-4|kimi-k2-|moonshot", re.IGNORECASE)
_THINKS_ALWAYS = re.compile(
    r"-thinking|qwq|qvq|qwen3\.7-max-(preview|2026-05-17)|qwen3\.8-2\.4t"
    r"|-r1|k2\.7-code|kimi/kimi-k3|glm-5\.3|minimax",
    re.IGNORECASE,
)


class Qwen(Profile):
    """Alone, this class is for the recent models of other vendors that Model Studio serves."""

    base_url = "https://dashscope.aliyuncs.com/compatible-mode/v1"
    embedding_batch_size = 10
    other_priced_hosts = ("*.cn-beijing.maas.aliyuncs.com",)
    api_key_variable = "DASHSCOPE_API_KEY"

    cap_field = "max_completion_tokens"
    max_tokens_bounds_reasoning = False
    cap_overrun_tokens = 10
    reads_thinking_from_extra_body = True

    highest_temperature = 1.99  # It refuses 2 itself.
    needs_whole_tools = True
    takes_json_mode_while_thinking = False

    def for_model(self, model: str) -> Profile:
        if _OLDER.match(model):
            return _OlderModel()
        if _OLDER_OF_OTHERS.match(model):
            return _OlderModelOfOthers()
        if model.startswith("glm-5.3"):
            return _ModelWithEffort()
        return _OwnModel() if model.startswith("qwen") else self

    def cannot_stop_thinking(self, model: str) -> bool:
        return bool(_THINKS_ALWAYS.search(model))

    def thinking_fields(self, asked_to_think: bool, always_thinks: bool) -> dict[str, Any]:
        # Always sent, because the newer models think unless they are told not to.
        return {"enable_thinking": asked_to_think or always_thinks}

    def can_force_tool(self, thinks: bool) -> bool:
        return not thinks

    def classify(self, status: int, codes: Sequence[str], message: str) -> Fault:
        fault = super().classify(status, codes, message)
        if fault is Fault.QUOTA and look_up({"insufficient_quota": True}, codes):
            # With 403 it is one model's free tokens, and otherwise the tokens for this minute.
            return Fault.NO_MODEL if status == 403 else Fault.RATE_LIMITED
        return fault


class _ModelWithEffort(Qwen):
    def thinking_fields(self, asked_to_think: bool, always_thinks: bool) -> dict[str, Any]:
        # It ignores a thinking budget, and its default effort would use up any allowance.
        effort = {"reasoning_effort": "high" if asked_to_think else "low"}
        return super().thinking_fields(asked_to_think, always_thinks) | effort


class _OwnModel(Qwen):
    def can_force_tool(self, thinks: bool) -> bool:
        return False  # It does not support `required`.

    def can_name_tool(self, thinks: bool) -> bool:
        return not thinks

    def fields_against_cap(self, cap: OutputCap) -> Sequence[str]:
        # A null budget would replace ours with the model's largest.
        fields = ["thinking_budget"] if cap.extra_body.get("thinking_budget") is None else []
        return [*fields, "reasoning_effort"] if self._refuses_effort(cap) else fields

    def cap_fields(self, cap: OutputCap) -> dict[str, int]:
        if cap.reasoning_tokens is None:
            return super().cap_fields(cap)
        # With a budget of its own, reasoning cannot use up the room for the answer.
        budget = thinking_budget(cap.extra_body) or max(1, cap.reasoning_tokens)
        fields = super().cap_fields(replace(cap, reasoning_tokens=budget))
        if "reasoning_effort" in cap.extra_body and not self._needs_budget(cap):
            return fields  # It refuses an effort together with a budget.
        return fields | {"thinking_budget": budget}

    def _needs_budget(self, cap: OutputCap) -> bool:
        """Return whether nothing else would bound the reasoning."""
        return cap.field == "max_tokens"

    def _refuses_effort(self, cap: OutputCap) -> bool:
        return self._needs_budget(cap)


class _OlderModel(_OwnModel):
    """It may ignore `max_completion_tokens`, so the answer and the reasoning are bounded apart."""

    def cap_fields(self, cap: OutputCap) -> dict[str, int]:
        return super().cap_fields(cap) | ({} if cap.field else {"max_tokens": cap.answer_tokens})

    def _needs_budget(self, cap: OutputCap) -> bool:
        return True


class _OlderModelOfOthers(_OlderModel):
    def can_force_tool(self, thinks: bool) -> bool:
        return not thinks

    def _refuses_effort(self, cap: OutputCap) -> bool:
        return False

    def cap_fields(self, cap: OutputCap) -> dict[str, int]:
        fields = super().cap_fields(cap)
        if cap.field:
            return fields
        # Some of these spend `max_tokens` on reasoning too, so it needs room for both.
        return fields | {"max_tokens": fields["max_completion_tokens"]}


PROFILE = Qwen()
