"""Operators' sign-ins to the dashboard. They are in the ledger, so that all servers share them."""

from datetime import timedelta

import sqlalchemy as sa

from scenecall.helpers.text import digest
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.tables import sign_ins

LIFETIME = timedelta(hours=12)

_c = sign_ins.c


def add(tx: Transaction, secret: str, token_hash: str | None, key_proof: str | None) -> None:
    """Record a sign-in with a token of the ledger, or else with the environment's key."""
    tx.execute(sa.delete(sign_ins).where(_c.expires_at <= tx.now))
    tx.insert_if_absent(
        sign_ins,
        secret_hash=digest(secret),
        token_hash=token_hash,
        key_proof=key_proof,
        expires_at=tx.now + LIFETIME,
    )


def find(tx: Transaction, secret: str) -> Row | None:
    query = sa.select(sign_ins).where(_c.secret_hash == digest(secret), _c.expires_at > tx.now)
    return tx.execute(query).first()


def remove(tx: Transaction, secret: str) -> None:
    tx.execute(sa.delete(sign_ins).where(_c.secret_hash == digest(secret)))
