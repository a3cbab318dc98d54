"""What makes feedback acceptable."""

from dataclasses import replace
from decimal import Decimal
from numbers import Real

from scenecall.errors import InvalidInput
from scenecall.helpers.text import storable
from scenecall.wire import Feedback

MAX_SCORE = 1_000_000
MAX_COMMENT_CHARACTERS = 10_000
_MAX_NAME_CHARACTERS = 2000


def validate_feedback(given: Feedback) -> Feedback:
    """Return the feedback with storable values, or raise InvalidInput."""
    score: object = given.score
    if isinstance(score, Decimal) and score.is_finite():
        score = float(score)
    if not (isinstance(score, Real) and -MAX_SCORE <= given.score <= MAX_SCORE):  # NaN fails too.
        raise InvalidInput(f"score: give a number from {-MAX_SCORE:,} to {MAX_SCORE:,}.")
    if not given.call_id:
        raise InvalidInput("call_id: give the `call_id` of the call's result.")
    return replace(
        given,
        call_id=_text("call_id", given.call_id, _MAX_NAME_CHARACTERS),
        score=float(given.score),
        comment=_text("comment", given.comment, MAX_COMMENT_CHARACTERS) or None,
        tenant=_text("tenant", given.tenant, _MAX_NAME_CHARACTERS) or None,
    )


def _text(name: str, value: object, limit: int) -> str:
    if value is not None and not (isinstance(value, str) and len(value) <= limit):
        raise InvalidInput(f"{name}: give text of up to {limit:,} characters.")
    return storable(value or "")
