"""What can go wrong, grouped by what the caller should do about it.

Class names travel through Temporal as failure types, so they are stored data and never change.
"""

import re
from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal


class SceneError(Exception):
    """The base of every error that scenecall raises."""

    call_id: str | None = None
    """The id of the call that failed, if it got far enough to have one."""

    cost: Decimal | None = None
    """What the failed call spent, if the ledger could say."""

    cost_estimated: bool = False
    """Whether `cost` counts a request at its worst case, because its real bill is unknown."""

    prompt_id: str | None = None
    """The prompt of the call that failed, if it got far enough to have one."""

    conversation: str | None = None
    """Where a failed agent stopped. An agent that is started with it goes on from there."""


# Fix the deployment or the request: the same call would fail again.


class ConfigError(SceneError):
    """The config, a prompt file or the environment is wrong."""


class UnknownScene(SceneError):
    """The worker's config has no scene of that name, and no prompt that can serve as one."""


class UnknownCall(SceneError):
    """There is no call of that id."""


class AgentEnded(UnknownCall):
    """The agent has ended, and takes no more messages."""


class InvalidInput(SceneError):
    """The request lacks a value, has a wrong one, or is over a limit. Nothing was spent."""


class VolatilePrefix(SceneError):
    """The prompt's system section would defeat the provider's cache. Nothing was spent."""


class PromptRefused(SceneError):
    """The prompt was edited after its release, lacks a compliance clause, has an output schema
    that no answer can pass, or is not yet cleared for a core scene. Nothing was spent."""


class IdempotencyConflict(SceneError):
    """The key already belongs to a different request."""


class ContentRefused(SceneError):
    """The provider's moderation refused the request or the answer. No other route is tried."""


class AnswerTooLarge(SceneError):
    """The answer is in the ledger, but is too large to pass through Temporal."""


class AnswerErased(SceneError):
    """The call was answered, but its text was erased or never stored. It is not bought again."""


class FlowTooLarge(SceneError):
    """The flow's history has no room for another call. Nothing was spent on this one."""


class StepLimitReached(SceneError):
    """An agent used its `max_steps`, and still asked for tools."""


# Try again later.


class BudgetExceeded(SceneError):
    """The platform's, tenant's, user's or flow's budget cannot cover the request's worst case."""

    # A refusal is stored in the ledger as its message, so these facts are read back from that.
    _LAST_SENTENCE = re.compile(r"This cap \((\w+)\) (?:never resets|resets at ([-+:\d ]+))\.$")

    @staticmethod
    def last_sentence(cap: str, resets_at: datetime | None) -> str:
        """Internal. Return the end of the message, from which `cap` and `resets_at` are read."""
        when = f"resets at {resets_at.isoformat(' ', 'minutes')}" if resets_at else "never resets"
        return f"This cap ({cap}) {when}."

    @property
    def cap(self) -> str | None:
        """The cap's name under `budget` in the config. None if a worker of 0.1.0 refused."""
        found = self._LAST_SENTENCE.search(str(self))
        return found[1] if found else None

    @property
    def resets_at(self) -> datetime | None:
        """When the cap resets. None for a flow's, which never does."""
        found = self._LAST_SENTENCE.search(str(self))
        return datetime.fromisoformat(found[2]) if found and found[2] else None


class ScenePaused(SceneError):
    """An operator has paused the scene. Nothing was spent."""


class DeadlineExceeded(SceneError):
    """The call's deadline passed before there was an answer."""


class Unavailable(SceneError):
    """Temporal, the database or a worker could not be reached."""


class CallCancelled(SceneError):
    """Someone cancelled or terminated the call."""


class RouteFailed(SceneError):
    """One route gave no answer. Callers meet these in `RoutesExhausted.causes`."""


class ProviderNotFiled(RouteFailed):
    """The model is not in its provider's `filed_models`. Nothing was sent."""


class RouteLeftOut(RouteFailed):
    """The route would have refused the request, as for an image. Nothing was sent."""


class BreakerOpen(RouteFailed):
    """The breaker of the provider, or of its model, is open. Nothing was sent."""


class ProviderError(RouteFailed):
    """The provider failed, timed out, or rejected the request."""


class InvalidOutput(RouteFailed):
    """The answer did not pass the output schema or the output model's validators."""


class OutputTruncated(RouteFailed):
    """The answer was cut at the output cap, and what is left of it cannot be used."""


class AttemptLimitReached(RouteFailed):
    """The call has made `max_attempts` requests."""


class RoutesExhausted(SceneError):
    """Every route failed. `causes` says why, by route, in the order they were tried.

    Routes that were left out come last.
    """

    def __init__(self, message: str, causes: Mapping[str, SceneError] | None = None) -> None:
        super().__init__(message)
        self.causes = dict(causes or {})
        """Each route's error, by the route's name."""

    @classmethod
    def of(cls, causes: Mapping[str, SceneError]) -> "RoutesExhausted":
        """Return an error whose message lists these causes."""
        reasons = (f"\n  {route}: {type(why).__name__}: {why}" for route, why in causes.items())
        return cls("No route gave an answer." + "".join(reasons), causes)


# Between a workflow and its activities only.


class Busy(SceneError):
    """Only other calls are in the way, and the call will try again. Callers never see it."""
