"""Embed texts from a workflow."""

import base64
from typing import Unpack

from temporalio import workflow

from scenecall.contract import embedding
from scenecall.contract.embedding import EmbeddingResult, EmbedOptions, Texts
from scenecall.wire import Answer, CallRequest, ListRequest
from scenecall.workflows import children


class FlowEmbedOptions(EmbedOptions, total=False):
    """The keyword arguments of an embedding from a workflow."""

    task_queue: str | None
    """The task queue that serves the scene. Default: the workflow's own."""


async def embed(scene: str, texts: Texts, **options: Unpack[FlowEmbedOptions]) -> EmbeddingResult:
    """Return a vector for each text, in order, or raise a SceneError.

    The result has `vectors` only if they fit in 1 MiB. Otherwise, read them in an activity, with
    `Scenes.vectors` and the result's `call_ids`.
    """
    task_queue = options.pop("task_queue", None)
    with workflow.unsafe.imports_passed_through():  # pydantic imports on first use.
        groups = embedding.build_groups(scene, texts, options)

    async def run(group: CallRequest) -> Answer:
        return await children.embed_list(ListRequest(group, len(groups) == 1), task_queue)

    answer = await embedding.run_groups(groups, run, workflow.time)
    packed = base64.b64decode(answer.vectors) if answer.vectors else None
    return embedding.build_embedding_result(answer, packed, sum(len(g.texts) for g in groups))
