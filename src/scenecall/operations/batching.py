"""A file of inputs as a batch: check it, price it, run it, and read its results."""

import asyncio
import contextlib
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from temporalio.exceptions import WorkflowAlreadyStartedError

from scenecall import wire
from scenecall.calls import composing, embedding_content
from scenecall.calls.outcomes import recorded_answer
from scenecall.client.codec_check import CodecCheck
from scenecall.client.scenes import Scenes
from scenecall.client.waiting import rpc_errors, wait_for_answer
from scenecall.content.messages import estimate_tokens, texts
from scenecall.content.vectors import unpack
from scenecall.contract import requests
from scenecall.contract.options import CallOptions, build_request
from scenecall.contract.results import build_result
from scenecall.errors import ConfigError, InvalidInput, SceneError, Unavailable
from scenecall.helpers.money import from_nanos, to_nanos
from scenecall.helpers.text import digest
from scenecall.ledger import batches, budget, call_requests, vectors
from scenecall.ledger.call_requests import Content
from scenecall.ledger.database import Database, Transaction
from scenecall.operations.batch_file import Envelope, read_batch
from scenecall.project import Project
from scenecall.project.scenes import Scene
from scenecall.providers.prices import next_off_peak
from scenecall.providers.usage import Usage
from scenecall.runtime.namespace import RPC_TIMEOUT
from scenecall.wire import BatchRequest, CallRequest

MAX_LINES = 200_000
_ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class Line:
    id: Any
    request: CallRequest
    input_tokens: int


@dataclass(frozen=True)
class Estimate:
    lines: int
    answered: int
    """By an earlier run, and so free."""
    low: Decimal
    """With no cache hits and the shortest answers."""
    high: Decimal
    """With no cache hits, and every answer at the output cap."""


class Batch:
    def __init__(
        self,
        project: Project,
        scene: Scene,
        path: Path,
        name: str,
        options: CallOptions,
        task_queue: str,
    ) -> None:
        """Read the file and check every line, before anything is spent."""
        if not project.config.privacy.store_messages:
            raise ConfigError("A batch keeps its lines in the ledger, so it needs store_messages.")
        self._project, self._scene = project, scene
        self.lines = dict(self._read(path, f"{name}:{scene.prompt.content_hash}", options))
        if not self.lines:
            raise ConfigError(f"{path}: it has no lines")
        identity = "".join(
            f"{n}{requests.key_hash(line.request)}" for n, line in self.lines.items()
        )
        # This is a workflow id too, so it must differ between deployments on one namespace.
        self.id = f"{scene.name}-batch-{digest(identity + task_queue)[:16]}"
        self._id_without_queue = f"{scene.name}-batch-{digest(identity)[:16]}"

    def adopt_earlier_id(self, tx: Transaction) -> None:
        """Take the id that 0.1.0 gave this batch, if the ledger has lines under it."""
        earlier = self._id_without_queue
        if batches.waiting(tx, earlier, 1) or batches.count_done(tx, earlier):
            self.id = earlier

    def _read(self, path: Path, name: str, options: CallOptions) -> Iterator[tuple[int, Line]]:
        scene, seen = self._scene, Counter[str]()
        for count, (number, line) in enumerate(read_batch(path, scene.prompt)):
            if count == MAX_LINES:
                raise ConfigError(f"{path}: it has more than {MAX_LINES:,} lines")
            try:
                request, content = self._compose(line, options)
                if not request.texts:
                    composing.check(scene, request, content)
            except SceneError as error:
                raise ConfigError(f"{path}:{number}: {error}") from None
            # By content, not by position, so that editing the file keeps the other lines' answers.
            seen[fingerprint := requests.fingerprint(request)] += 1
            key = digest(f"{name}:{fingerprint}:{seen[fingerprint]}")
            tokens = estimate_tokens("".join(texts(content.messages)))
            yield (
                number,
                Line(
                    line.id,
                    replace(request, key=key, prompt_hash=scene.prompt.content_hash),
                    tokens,
                ),
            )

    def _compose(self, line: Envelope, options: CallOptions) -> tuple[CallRequest, Content]:
        scene = self._scene
        own: CallOptions = {**options, "user": line.user, "tags": line.tags}
        if scene.settings.embeds:
            if not isinstance(text := line.input.get("text"), str) or not text:
                raise InvalidInput("A line for an embedding scene needs some `text`.")
            request = build_request(scene.name, None, None, own)
            request = requests.validate_request(replace(request, texts=[text]))
            return request, embedding_content.content_of(scene.settings, request)
        request = build_request(scene.name, line.input, None, own)
        try:
            return request, composing.new_turn(scene, request, [], self._project.prefix_mode)
        except InvalidInput:
            # A flat line's id stays in its input unless the prompt refuses it there. It is part
            # of the keys that 0.1.0 made, and without it those answers would be bought again.
            if "id" not in line.input or "id" in scene.prompt.inputs:
                raise
        values = {name: value for name, value in line.input.items() if name != "id"}
        return self._compose(line.model_copy(update={"input": values}), options)

    def estimate(self, tx: Transaction, off_peak: bool) -> Estimate:
        routes = [self._project.config.route(name) for name in self._scene.routes]
        route = next((route for route in routes if route.filed), routes[0])
        at = next_off_peak(datetime.now(UTC))[0] if off_peak else datetime.now(UTC)
        cap = route.output_cap(
            self._scene.sampling.max_output_tokens or 0, self._scene.settings.thinking
        )
        cap = 0 if self._scene.settings.embeds else cap
        low = high = answered = 0
        for chunk in self._chunks():
            by_key = {requests.key_hash(line.request): line for line in chunk.values()}
            free = batches.answered_keys(tx, list(by_key))
            answered += len(free)
            for tokens in (line.input_tokens for key, line in by_key.items() if key not in free):
                rates = route.price.rates(at, tokens, route.thinks(self._scene.settings.thinking))
                low += rates.nanos(Usage(tokens, 0, 0))
                high += rates.nanos(Usage(tokens, 0, cap))
        return Estimate(len(self.lines), answered, from_nanos(low), from_nanos(high))

    def set_budget(self, tx: Transaction, amount: Decimal | None) -> None:
        """Cap what the batch may spend from now on."""
        account = budget.flow(self.id)
        cap = None if amount is None else budget.lock(tx, account).spent + to_nanos(amount)
        budget.choose_cap(tx, account, cap)

    async def run(
        self,
        scenes: Scenes,
        database: Database,
        request: BatchRequest,
        stop: asyncio.Event,
        advance: Callable[[int], None],
    ) -> None:
        """Start the batch, or join it if it is running, and wait for it to end."""
        await CodecCheck(scenes.client, scenes.task_queue).require_match()
        for chunk in self._chunks():
            await database.write(batches.store, self.id, {n: x.request for n, x in chunk.items()})
        with rpc_errors(), contextlib.suppress(WorkflowAlreadyStartedError):
            await scenes.client.start_workflow(
                wire.SCENE_BATCH,
                wire.without_defaults(request),
                id=self.id,
                task_queue=scenes.task_queue,
                static_summary=f"A batch of {len(self.lines)} calls",
                rpc_timeout=RPC_TIMEOUT,
            )
        workflow = scenes.client.get_workflow_handle(self.id)
        ending = asyncio.create_task(
            wait_for_answer(scenes.client, workflow, withdraw=False, result_type=None)
        )
        shown, told = 0, False
        while not ending.done():
            await asyncio.wait([ending], timeout=0.5)
            if stop.is_set() and not told and not ending.done():
                with contextlib.suppress(SceneError), rpc_errors():
                    await workflow.signal(wire.STOP, rpc_timeout=RPC_TIMEOUT)
                    told = True
            with contextlib.suppress(Unavailable):
                done = await database.read(batches.count_done, self.id)
                advance(done - shown)
                shown = done
        await ending

    def results(self, tx: Transaction) -> Iterator[dict[str, Any]]:
        """Yield the result of each line, in the file's order."""
        for row in batches.outcomes(tx, self.id):
            place = {"line": row.number, "id": self.lines[row.number].id, "call_id": row.call_id}
            call = call_requests.read(tx, row.call_id) if row.done and row.error is None else None
            if call is not None and call.erased_at is not None:
                yield place | {"error": "AnswerErased", "message": "Its text was erased."}
            elif call is not None:
                answer = recorded_answer(tx, call)
                assert answer is not None, "a line is done with an answer or an error"
                result = build_result(answer, None)
                place |= {"shared": True} if result.shared else {}
                if self._scene.settings.embeds:
                    vector = unpack(vectors.of_call(tx, row.call_id).packed)
                    yield place | {"vector": vector, "cost": result.cost, "model": result.model}
                    continue
                yield place | {
                    "text": result.text,
                    "output": result.output,
                    "cost": result.cost,
                    "prompt_version": result.prompt_version,
                }
            else:
                message = row.message or "The batch stopped before this line."
                yield place | {"error": row.error or "NotRun", "message": message}

    def _chunks(self) -> Iterator[dict[int, Line]]:
        items = iter(self.lines.items())
        while chunk := dict(itertools.islice(items, _ROWS_AT_ONCE)):
            yield chunk
