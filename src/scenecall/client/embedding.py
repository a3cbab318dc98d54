"""Embed a list of texts from a service."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from temporalio.client import Client
from temporalio.common import Priority
from temporalio.exceptions import WorkflowAlreadyStartedError

from scenecall import wire
from scenecall.client.starting import workflow_id_for
from scenecall.client.vector_reader import VectorReader
from scenecall.client.waiting import rpc_errors, wait_for_answer
from scenecall.content import vectors
from scenecall.contract import embedding
from scenecall.contract.embedding import EmbeddingResult, EmbedOptions, Texts
from scenecall.contract.priority import URGENT
from scenecall.errors import InvalidInput, SceneError
from scenecall.project import embedding_scenes
from scenecall.project.config import Config
from scenecall.project.scene_config import SceneConfig
from scenecall.runtime.namespace import RPC_TIMEOUT
from scenecall.wire import Answer, CallRequest, ListRequest
from scenecall.workflows.display import call_label


@dataclass(frozen=True)
class Embedder:
    client: Client
    task_queue: str
    config: Config | None
    simulated: bool
    reader: VectorReader
    call: Callable[[CallRequest], Awaitable[Answer]]

    async def embed(self, scene: str, texts: Texts, options: EmbedOptions) -> EmbeddingResult:
        groups = embedding.build_groups(scene, texts, options)
        if len(groups) > 1 and (settings := self._settings(scene)):
            for group in groups:  # A worker sees a later group only once the first is paid for.
                embedding_scenes.check_texts(scene, settings, group.texts)
        answer = await embedding.run_groups(groups, self._run, time.time)
        try:
            packed, _ = await self.reader.read(answer.parts)
        except SceneError as error:
            error.call_id = answer.call_id
            embedding.add_cost(error, [answer])
            raise
        count = sum(len(group.texts) for group in groups)
        return embedding.build_embedding_result(answer, packed, count, self.simulated)

    async def vectors(self, call_ids: str | Sequence[str]) -> list[list[float]]:
        listed = [call_ids] if isinstance(call_ids, str) else list(call_ids)
        if not listed or not all(isinstance(call_id, str) for call_id in listed):
            raise InvalidInput("call_ids: give the call_ids of an embedding's result.")
        return list(map(vectors.unpack, vectors.each_vector(*await self.reader.read(listed))))

    def _settings(self, scene: str) -> SceneConfig | None:
        return self.config.scenes.get(scene) if self.config else None

    async def _run(self, group: CallRequest) -> Answer:
        if len(group.texts) == 1:  # A search's query should not wait for a second workflow.
            return await self.call(group)
        settings = self._settings(group.scene)
        # With its workers dead, only Temporal's timeout can end the list at the scene's deadline.
        limits = (group.deadline_seconds, settings.deadline_seconds if settings else None)
        bounded = replace(group, deadline_seconds=min(filter(None, limits), default=None))
        workflow_id, is_own = f"{workflow_id_for(group, self.task_queue)}-list", True
        with rpc_errors():
            try:
                workflow = await self.client.start_workflow(
                    wire.SCENE_EMBEDDING,
                    wire.without_defaults(ListRequest(group)),
                    id=workflow_id,
                    task_queue=self.task_queue,
                    result_type=Answer,
                    execution_timeout=wire.timeout_of(bounded),
                    static_summary=call_label(group.scene),
                    priority=URGENT if settings and settings.critical else Priority.default,
                    memo=wire.memo_of(group),
                    rpc_timeout=RPC_TIMEOUT,
                )
            except WorkflowAlreadyStartedError as running:
                is_own = False
                workflow = self.client.get_workflow_handle(
                    workflow_id, run_id=running.run_id, result_type=Answer
                )
        return await wait_for_answer(self.client, workflow, withdraw=is_own)
