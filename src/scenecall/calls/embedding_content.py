"""The texts of one embedding call, in the shape in which the ledger keeps a request. No I/O."""

import json

from scenecall.content.messages import Message
from scenecall.errors import InvalidInput
from scenecall.ledger.call_requests import Content
from scenecall.project.embedding_scenes import check_texts
from scenecall.project.scene_config import SceneConfig
from scenecall.wire import CallRequest

_ONLY_FOR_CHAT = (
    *("input", "messages", "output_schema", "variant", "model", "config", "context"),
    *("conversation", "tools", "chat", "instructions", "stream"),
)


def content_of(settings: SceneConfig, request: CallRequest) -> Content:
    """Return what the ledger keeps of a part: each text as a message, and a vector's schema."""
    if given := [name for name in _ONLY_FOR_CHAT if getattr(request, name)]:
        raise InvalidInput(f"{given[0]}: an embedding call cannot have this.")
    check_texts(request.scene, settings, request.texts)
    length = request.dimensions or settings.dimensions
    schema = json.dumps({"type": "array", "minItems": length, "maxItems": length})
    turn = [Message(role="user", content=text) for text in request.texts]
    return Content([], [], turn, schema if length else None)


def dimensions_of(content: Content) -> int | None:
    return json.loads(content.output_schema)["maxItems"] if content.output_schema else None
