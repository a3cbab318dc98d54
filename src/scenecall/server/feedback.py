"""The route by which a tenant scores one of its calls."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from scenecall.contract.feedback import MAX_COMMENT_CHARACTERS, validate_feedback
from scenecall.ledger import feedback
from scenecall.server.allowed_scenes import AllowedScenes
from scenecall.server.service import CurrentService
from scenecall.wire import Feedback

router = APIRouter(prefix="/v1/calls", tags=["Calls"])


class NewFeedback(BaseModel):
    model_config = ConfigDict(extra="forbid")

    score: float = Field(description="Higher is better. Keep to one scale in a scene.")
    comment: str | None = Field(None, max_length=MAX_COMMENT_CHARACTERS)


class StoredFeedback(BaseModel):
    call_id: str
    score: float
    comment: str | None = Field(description="Null if the call's own text is not kept.")


@router.post("/{call_id}/feedback")
async def give_feedback(
    call_id: str, new: NewFeedback, service: CurrentService, allowed: AllowedScenes
) -> StoredFeedback:
    """Score a call, in place of any score that it had."""
    given = validate_feedback(Feedback(call_id, new.score, new.comment, allowed.tenant))
    stored = await service.database.write(feedback.record, given, allowed.limited_to)
    return StoredFeedback(**stored._asdict())
