"""A list of texts as requests, and their answers as one result."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from typing import TypedDict, cast

from scenecall import wire
from scenecall.content import vectors
from scenecall.contract import requests
from scenecall.contract.options import CallOptions, build_request, refuse_unknown
from scenecall.errors import (
    AnswerTooLarge,
    DeadlineExceeded,
    InvalidInput,
    InvalidOutput,
    SceneError,
)
from scenecall.helpers.money import from_nanos
from scenecall.helpers.text import canonical_json, digest, storable
from scenecall.wire import Answer, CallRequest

MAX_TEXTS = 8192
MAX_TEXT_BYTES = 16_000_000
# A group is what one workflow takes. These decide a flow's commands, so a change needs a patch.
GROUP_TEXTS = 2048
GROUP_BYTES = 1_000_000

Texts = str | Sequence[str]
"""One text to embed, or a list of them."""


class EmbedOptions(TypedDict, total=False):
    """The keyword arguments of an embedding. Each applies to the whole list of texts."""

    dimensions: int | None
    """The length of the vectors, in place of the scene's."""
    key: str | None
    """An idempotency key. The same call again buys only the parts that are missing."""
    deadline: float | timedelta | None
    """The time limit, in seconds. It can shorten the scene's, but never extend it."""
    tenant: str | None
    """The customer that the embedding is for. Its caps apply."""
    user: str | None
    """The person that the embedding is for. That user's cap applies."""
    tags: dict[str, str] | None
    """Labels of your own, which are recorded on every row."""
    flow: str | None
    """The flow that pays. In a workflow, the default is the id of its root workflow."""
    flow_budget: Decimal | float | str | None
    """A cap for this and every later call of the flow. It can be lowered, but not raised."""
    flow_is_tenants_own: bool
    """Keep the flow's budget apart from that of other tenants' flows of the same name."""


@dataclass(frozen=True)
class EmbeddingResult:
    """The vectors of a list of texts. A long list is sent in parts, and each part is a call."""

    call_id: str
    """The id of the first part's call."""
    call_ids: list[str]
    """One id for each part, in order. `Scenes.vectors` reads their vectors."""
    dimensions: int
    """The length of each vector."""
    cost: Decimal
    """The cost of all the parts."""
    currency: str
    """The currency of `cost`."""
    provider: str
    """The provider that answered the first part. Other parts may have failed over."""
    model: str
    """The model that answered the first part, as the route names it."""
    served_model: str | None
    """The model that the provider says answered the first part."""
    filing_number: str | None
    """That model's number in `filed_models`, if it has one."""
    attempts: int
    """The number of rows in `ob_ai_call`, for all the parts."""
    input_tokens: int | None
    """The tokens of all the parts. None if a part reported no usage."""
    simulated: bool = False
    """Whether the simulator answered."""
    packed: bytes | None = field(default=None, repr=False)
    """The vectors as little-endian 32-bit floats. None in a flow, if they are too large for it."""
    shared: bool = False
    """Whether equal requests had bought every part."""

    @cached_property
    def vectors(self) -> list[list[float]]:
        """One vector for each text, in order."""
        if self.packed is None:
            error = AnswerTooLarge(
                "These vectors are too large for a flow's history, and are kept in the ledger. "
                "Pass the result's call_ids to an activity, and read them there with "
                "`await scenes.vectors(call_ids)`."
            )
            error.call_id, error.cost = self.call_id, self.cost
            raise error
        return list(map(vectors.unpack, vectors.each_vector(self.packed, self.dimensions)))


def build_groups(scene: str, texts: Texts, options: EmbedOptions) -> list[CallRequest]:
    """Check the whole list, and return it as requests that each fit a Temporal payload."""
    refuse_unknown(options, EmbedOptions)
    listed = _valid_texts(texts)
    shared = {name: value for name, value in options.items() if name != "dimensions"}
    whole = replace(
        build_request(scene, None, None, cast(CallOptions, shared)),
        texts=listed,
        dimensions=options.get("dimensions"),
        part_of=digest(canonical_json(listed)),
        prompt_hash=wire.EMBEDDING,
    )
    sizes = [requests.payload_size(text) + 1 for text in listed]
    starts = list(vectors.starts_of_runs(sizes, GROUP_TEXTS, GROUP_BYTES))
    return list(map(requests.validate_request, split(whole, starts)))


def _valid_texts(texts: Texts) -> list[str]:
    listed = [texts] if isinstance(texts, str) else texts
    if not isinstance(listed, Sequence) or isinstance(listed, bytes):
        raise InvalidInput(f"texts: give a string or a list, not {type(texts).__name__}.")
    if not 1 <= len(listed) <= MAX_TEXTS:
        raise InvalidInput(
            f"texts: there are {len(listed):,}, and a call takes 1 to {MAX_TEXTS:,}."
        )
    valid, size = [], 0
    for number, text in enumerate(listed):
        if not isinstance(text, str) or not text:
            what = "empty" if isinstance(text, str) else type(text).__name__
            raise InvalidInput(f"texts.{number}: this should be some text, and is {what}.")
        valid.append(storable(text))
        if (size := size + len(valid[-1].encode())) > MAX_TEXT_BYTES:
            raise InvalidInput(f"texts: together they are over {MAX_TEXT_BYTES:,} bytes.")
    return valid


def split(request: CallRequest, starts: Sequence[int]) -> Iterator[CallRequest]:
    """Yield a request for each run of texts.

    The first keeps the key itself, so another list under that key conflicts before it buys any.
    """
    for start, end in zip(starts, [*starts[1:], len(request.texts)], strict=True):
        key = request.key
        if key is not None and start:
            key = digest(canonical_json([key, request.part_of, start]))
        yield replace(request, texts=request.texts[start:end], key=key)


def within(request: CallRequest, seconds: float, waited: float) -> CallRequest:
    """Return the request with what is left of a deadline, or raise DeadlineExceeded."""
    if waited >= seconds:
        raise DeadlineExceeded(f"The deadline of {seconds:g} s passed with texts left to embed.")
    return replace(request, deadline_seconds=seconds - waited)


async def run_groups(
    groups: Sequence[CallRequest],
    run: Callable[[CallRequest], Awaitable[Answer]],
    clock: Callable[[], float],
) -> Answer:
    """Run the groups in turn, under one deadline. `clock` gives Unix time."""
    began, answers = clock(), [await run(groups[0])]
    try:
        for group in groups[1:]:
            later = replace(group, asked_at=began)  # So that erasing the user meanwhile ends it.
            if seconds := group.deadline_seconds:
                later = within(later, seconds, clock() - began)
            answers.append(await run(later))
        return combine(answers)
    except SceneError as error:
        add_cost(error, answers)
        raise


def add_cost(error: SceneError, answers: Sequence[Answer]) -> None:
    """Count the parts that were answered in the cost of a list that failed."""
    error.cost = (error.cost or 0) + from_nanos(sum(answer.cost_nanos for answer in answers))
    error.cost_estimated |= any(answer.cost_estimated for answer in answers)


def combine(answers: Sequence[Answer]) -> Answer:
    """Return one answer for all the parts. Raise if their vectors do not compare."""
    # A workflow that a worker of 0.1.0 ended has lost its answer's dimensions.
    lengths = sorted({answer.dimensions for answer in answers if answer.dimensions})
    models = sorted({answer.prompt_version for answer in answers})
    if len(models) > 1 or len(lengths) > 1:
        error = InvalidOutput(
            f"The parts' vectors do not compare: they are from {' and '.join(models)}, with "
            f"{' and '.join(map(str, lengths))} dimensions. Give the scene one model and "
            "`dimensions`, and use a new key."
        )
        error.call_id = answers[0].call_id
        raise error
    tokens = [answer.input_tokens for answer in answers]
    return replace(
        answers[0],
        parts=[call_id for answer in answers for call_id in answer.parts or [answer.call_id]],
        dimensions=lengths[0] if lengths else None,
        attempts=sum(answer.attempts for answer in answers),
        cost_nanos=sum(answer.cost_nanos for answer in answers),
        cost_estimated=any(answer.cost_estimated for answer in answers),
        input_tokens=None if None in tokens else sum(filter(None, tokens)),
        shared=all(answer.shared for answer in answers),
    )


def build_embedding_result(
    answer: Answer, packed: bytes | None, count: int, simulated: bool = False
) -> EmbeddingResult:
    return EmbeddingResult(
        call_id=answer.call_id,
        call_ids=answer.parts,
        dimensions=answer.dimensions or len(packed or b"") // vectors.FLOAT_BYTES // count,
        cost=from_nanos(answer.cost_nanos),
        currency=answer.currency,
        provider=answer.provider,
        model=answer.model,
        served_model=answer.served_model,
        filing_number=answer.filing_number,
        attempts=answer.attempts,
        input_tokens=answer.input_tokens,
        simulated=simulated,
        packed=packed,
        shared=answer.shared,
    )
