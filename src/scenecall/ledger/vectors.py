"""Read the vectors of embedding calls. They are kept with the attempt that answered."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from scenecall.errors import AnswerErased, InvalidInput, UnknownCall
from scenecall.helpers.text import shorten
from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import exchanges, requests
from scenecall.wire import EMBEDDING

_r, _e = requests.c, exchanges.c
_READ = (
    sa.select(_r.prompt_id, _r.answer_attempt, _e.dimensions, _e.vectors)
    .outerjoin(exchanges, (_e.call_id == _r.call_id) & (_e.attempt == _r.answer_attempt))
    .where(_r.call_id == sa.bindparam("id"))
)


@dataclass(frozen=True)
class Stored:
    dimensions: int
    packed: bytes


def of_call(tx: Transaction, call_id: str) -> Stored:
    row = tx.execute(_READ, {"id": call_id}).one_or_none()
    if row is None:
        raise UnknownCall(f"The ledger has no call '{shorten(call_id, 200)}'.")
    if row.prompt_id != EMBEDDING or row.answer_attempt is None:
        raise InvalidInput(f"Call {call_id} has made no vectors.")
    if row.vectors is None:
        raise AnswerErased(f"Call {call_id} was answered, but its vectors were erased.")
    return Stored(row.dimensions, row.vectors)


def of_calls(tx: Transaction, call_ids: Sequence[str]) -> list[Stored]:
    return [of_call(tx, call_id) for call_id in call_ids]
