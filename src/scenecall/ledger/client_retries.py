"""Recognise an HTTP client's retry, on whichever server it arrives.

OpenAI's clients number their tries, but give them no common id. So a first try is given an
idempotency key, and a later try with the same body gets that key again.
"""

import secrets
from collections.abc import Callable
from datetime import timedelta

import sqlalchemy as sa

from scenecall.ledger.database import Transaction
from scenecall.ledger.tables import attempts, client_tries, keys, requests
from scenecall.wire import EMBEDDING

KEY_PREFIX = "client-try-"
AFTER_THE_ANSWER = timedelta(minutes=1)
"""How long a retry can still find an answer. Clients pause for seconds between tries."""


def key_for(
    tx: Transaction,
    request_hash: str,
    retries: int,
    hash_key: Callable[[str], str],
    deadline_seconds: float,
) -> str:
    """Return the idempotency key for one try of a request. `hash_key` gives a key's hash."""
    if retries and (earlier := _earlier_try(tx, request_hash, retries)):
        tx.execute(
            sa.update(client_tries).where(client_tries.c.key == earlier), {"retries": retries}
        )
        return earlier
    key = KEY_PREFIX + secrets.token_hex(16)
    row = {
        "key": key,
        "key_hash": hash_key(key),
        "request_hash": request_hash,
        "retries": retries,
        "expires_at": tx.now + timedelta(seconds=deadline_seconds) + AFTER_THE_ANSWER,
    }
    tx.execute(client_tries.insert(), row)
    return key


def _earlier_try(tx: Transaction, request_hash: str, retries: int) -> str | None:
    """Find the try that a retry repeats. Equal requests that run together each keep their own."""
    tried, call = client_tries.c, requests.c
    answering = (attempts.c.call_id == call.call_id) & (attempts.c.attempt == call.answer_attempt)
    is_running = call.answer_attempt.is_(None) & call.error.is_(None)
    # A list's key is that of its first part, which may be answered long before the list is.
    is_recent = (attempts.c.settled_at > tx.now - AFTER_THE_ANSWER) | (call.prompt_id == EMBEDDING)
    just_answered = call.erased_at.is_(None) & is_recent
    query = (
        sa.select(tried.key)
        .outerjoin(keys, keys.c.key_hash == tried.key_hash)
        .outerjoin(requests, call.call_id == keys.c.call_id)
        .outerjoin(attempts, answering)
        .where(tried.request_hash == request_hash, tried.retries < retries)
        .where(tried.expires_at > tx.now, is_running | just_answered)
        .order_by(is_running.desc(), tried.retries.desc(), tried.expires_at.desc())
        .with_for_update(of=client_tries, skip_locked=True)
    )
    return tx.execute(query.limit(1)).scalar()


def delete_expired(tx: Transaction) -> None:
    tx.execute(sa.delete(client_tries).where(client_tries.c.expires_at < tx.now))
