"""OpenAI, and any compatible server. They share no thinking switch: `extra_body` can carry one."""

import functools
import re
from collections.abc import Sequence
from typing import Any, ClassVar

from scenecall.providers.faults import Fault
from scenecall.providers.kinds import doubao, qwen
from scenecall.providers.prices import USUAL_MARKUP
from scenecall.providers.profile import OutputCap, Profile, host_matches

_BILLS_CACHE_WRITES = re.compile(r"gpt-|claude", re.IGNORECASE)


class Compatible(Profile):
    """A server that its address does not reveal. It may ignore `max_completion_tokens`."""

    base_url = "https://api.openai.com/v1"
    max_tokens_bounds_reasoning: ClassVar[bool | None] = None

    def at_host(self, host: str) -> Profile:
        return _profile_at(host)

    def for_model(self, model: str) -> Profile:
        return _RelayedModel() if _BILLS_CACHE_WRITES.search(model) else self


class _RelayedModel(Compatible):
    cache_write_markup = USUAL_MARKUP


class _OpenAI(Profile):
    base_url = Compatible.base_url
    cap_field = "max_completion_tokens"  # Its reasoning models refuse `max_tokens`.
    cache_write_markup = USUAL_MARKUP
    most_stop_sequences = 4


class _AtVendor(Profile):
    """At a vendor whose `max_tokens` leaves reasoning unbounded.

    It borrows the vendor's cap, thinking switch and errors. The rest stays as for any compatible
    server, so that no route is left out of a call which it used to serve.
    """

    base_url = Compatible.base_url
    cap_overrun_tokens = qwen.PROFILE.cap_overrun_tokens
    max_tokens_bounds_reasoning = False
    reads_thinking_from_extra_body = True

    def __init__(self, vendor: Profile) -> None:
        self._vendor = vendor

    def for_model(self, model: str) -> Profile:
        return _AtVendor(self._vendor.for_model(model))

    def cannot_stop_thinking(self, model: str) -> bool:
        return self._vendor.cannot_stop_thinking(model)

    def cap_fields(self, cap: OutputCap) -> dict[str, int]:
        return self._vendor.cap_fields(cap)

    def fields_against_cap(self, cap: OutputCap) -> Sequence[str]:
        return self._vendor.fields_against_cap(cap)

    def thinking_fields(self, asked_to_think: bool, always_thinks: bool) -> dict[str, Any]:
        return self._vendor.thinking_fields(asked_to_think, always_thinks)

    def classify(self, status: int, codes: Sequence[str], message: str) -> Fault:
        return self._vendor.classify(status, codes, message)


@functools.cache
def _profile_at(host: str) -> Profile:
    if host_matches(host, ["api.openai.com", "*.api.openai.com", "*.openai.azure.com"]):
        return _OpenAI()
    if host_matches(host, qwen.HOSTS):
        return _AtVendor(qwen.PROFILE)
    return _AtVendor(doubao.PROFILE) if host_matches(host, doubao.HOSTS) else PROFILE


PROFILE = Compatible()
