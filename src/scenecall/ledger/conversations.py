"""A conversation is a chain of answered calls, each naming the one that it continues.

Each call stores only its own turn, and none is ever changed. So a reference is just a call's id,
and to continue one twice is to fork it.
"""

import sqlalchemy as sa

from scenecall.errors import InvalidInput
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import attempts, exchanges, requests
from scenecall.messages import Message
from scenecall.text import clip


def last_call(tx: Transaction, reference: str, tenant: str | None) -> Row:
    row = tx.execute(sa.select(requests).where(requests.c.call_id == reference)).first()
    # Another tenant's conversation looks just like one that does not exist.
    if row is None or row.tenant != tenant or row.answer_attempt is None:
        raise InvalidInput(f"This tenant has no conversation '{clip(reference, 200)}'.")
    return row


def turns(tx: Transaction, reference: str, with_reasoning: bool) -> list[Message]:
    """Every message up to and including that call's answer, oldest first."""
    r, said = requests.c, exchanges.c
    start = sa.select(r.call_id, r.continues, sa.literal_column("0", sa.Integer).label("age"))
    chain = start.where(r.call_id == reference).cte("chain", recursive=True)
    chain = chain.union_all(
        sa.select(r.call_id, r.continues, chain.c.age + 1).where(r.call_id == chain.c.continues)
    )
    answering = (attempts.c.call_id == r.call_id) & (attempts.c.attempt == r.answer_attempt)
    query = (
        sa.select(r.messages, r.examples, attempts.c.provider)
        .add_columns(said.answer, said.reasoning, said.tool_calls)
        .join_from(chain, requests, r.call_id == chain.c.call_id)
        .join(attempts, answering)
        .join(exchanges, (said.call_id == r.call_id) & (said.attempt == r.answer_attempt))
    )
    messages: list[Message] = []
    for row in tx.execute(query.order_by(chain.c.age.desc())):
        messages += [*row.messages[row.examples :], _answer(row, with_reasoning)]
    return messages


def _answer(row: Row, with_reasoning: bool) -> Message:
    message = Message(role="assistant", content=row.answer, provider=row.provider)
    if row.tool_calls:
        message["tool_calls"] = [
            {
                "id": call["id"],
                "type": "function",
                "function": {"name": call["name"], "arguments": call["arguments"]},
            }
            for call in row.tool_calls
        ]
    if with_reasoning and row.reasoning:
        message["reasoning_content"] = row.reasoning
    return message
