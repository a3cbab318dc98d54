"""Embeddings."""

import base64
from collections.abc import Iterator
from typing import Any, Literal, cast

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_json

from scenecall.content import vectors
from scenecall.contract.embedding import EmbeddingResult, EmbedOptions
from scenecall.project import embedding_scenes
from scenecall.server.allowed_scenes import AllowedScenes
from scenecall.server.api_docs.openai_replies import EmbeddingList
from scenecall.server.caller import CurrentCaller
from scenecall.server.openai_api.answers import headers_of
from scenecall.server.problems import UnsupportedParameter
from scenecall.server.service import CurrentService

router = APIRouter(prefix="/v1", tags=["OpenAI-compatible"])

_CHUNK_BYTES = 256 * 1024
_NO_TOKENS = (
    "send text, not token arrays, since each model has a tokenizer of its own. "
    "In LangChain, use OpenAIEmbeddings(check_embedding_ctx_length=False)."
)


class EmbeddingsRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: str = Field(description="A scene of kind embedding.")
    input: Any = Field(description="A string, or a list of strings.")
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: int | None = Field(None, strict=True)
    user: str | None = None


@router.post(
    "/embeddings",
    response_model=EmbeddingList,
    response_description="OpenAI's list of embeddings, with its cost in scenecall",
)
async def embed(
    request: EmbeddingsRequest,
    service: CurrentService,
    caller: CurrentCaller,
    allowed: AllowedScenes,
) -> StreamingResponse:
    """Embed texts and wait for their vectors."""
    scene = allowed.scene(request.model)
    embedding_scenes.refuse_other_kind(scene.name, scene.settings, embeds=True)
    if isinstance(request.input, list) and any(type(x) in (int, list) for x in request.input):
        raise UnsupportedParameter("input", _NO_TOKENS)
    options = cast(EmbedOptions, await caller.options_for(service, scene))
    options = options | {"dimensions": request.dimensions, "user": request.user or None}
    result = await service.scenes.embed(scene.name, request.input, **options)
    headers = headers_of(result.call_id) | {"x-scenecall-cost": f"{result.cost:f}"}
    # As floats it can be 80 MB, so it is written in pieces, and off the event loop.
    body = _body(scene.name, result, request.encoding_format == "base64")
    return StreamingResponse(body, 200, headers, "application/json")


def _body(scene: str, result: EmbeddingResult, as_base64: bool) -> Iterator[bytes]:
    names = ("call_id", "call_ids", "currency", "provider", "model", "attempts", "filing_number")
    facts = {name: getattr(result, name) for name in (*names, "simulated", "shared")}
    tokens = result.input_tokens
    head = {
        "object": "list",
        "model": scene,
        "usage": None if tokens is None else {"prompt_tokens": tokens, "total_tokens": tokens},
        "scenecall": facts | {"cost": f"{result.cost:f}"},
    }
    chunk = to_json(head).removesuffix(b"}") + b',"data":['
    for index, packed in enumerate(vectors.each_vector(result.packed or b"", result.dimensions)):
        vector = base64.b64encode(packed).decode() if as_base64 else vectors.unpack(packed)
        item = to_json({"object": "embedding", "index": index, "embedding": vector})
        chunk += b"," + item if index else item
        if len(chunk) > _CHUNK_BYTES:
            yield chunk
            chunk = b""
    yield chunk + b"]}"
