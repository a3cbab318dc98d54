"""What operators have changed about the version that a scene serves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from scenecall.helpers.text import storable
from scenecall.ledger.controls import Operator
from scenecall.ledger.database import Row, Transaction
from scenecall.ledger.prepared import Prepared
from scenecall.ledger.tables import canary_shares, loaded_prompts, pauses, pins


@dataclass(frozen=True)
class PromptName:
    """A prompt's version, named as a config would name it."""

    prompt: str
    version: str | None
    variant: str | None

    def __str__(self) -> str:
        name = f"{self.prompt}.{self.variant}" if self.variant else self.prompt
        return f"{name} {self.version}" if self.version else name


@dataclass(frozen=True)
class CanaryShare:
    canary: PromptName
    """The share is for this canary alone, and not for one that a later config names."""
    percent: float


@dataclass(frozen=True)
class SceneChanges:
    pin: PromptName | None = None
    share: CanaryShare | None = None
    paused: bool = False


_scene = sa.select(sa.bindparam("scene", type_=sa.Text).label("name")).subquery()
_p, _s = pins.c, canary_shares.c
# Every call reads this, so it is one statement.
_READ = Prepared(
    sa.select(_p.prompt, _p.version, _p.variant, _s.prompt, _s.version, _s.variant)
    .add_columns(_s.percent, pauses.c.scene)
    .select_from(_scene)
    .outerjoin(pins, _p.scene == _scene.c.name)
    .outerjoin(canary_shares, _s.scene == _scene.c.name)
    .outerjoin(pauses, pauses.c.scene == _scene.c.name)
)


def read(tx: Transaction, scene: str) -> SceneChanges:
    *names, percent, paused = tx.one(_READ, {"scene": scene})
    return SceneChanges(
        pin=PromptName(*names[:3]) if names[0] else None,
        share=CanaryShare(PromptName(*names[3:]), percent) if names[3] else None,
        paused=paused is not None,
    )


def all_pins(tx: Transaction) -> Sequence[Row]:
    return tx.execute(sa.select(pins).order_by(_p.scene)).all()


def all_shares(tx: Transaction) -> Sequence[Row]:
    return tx.execute(sa.select(canary_shares).order_by(_s.scene)).all()


def name_in(row: Row) -> PromptName:
    return PromptName(row.prompt, row.version, row.variant)


def set_pin(operator: Operator, scene: str, pin: PromptName, replaced: str) -> None:
    """`replaced` is the config's version, by which a later change of the config is noticed."""
    _set(operator, pins, scene, **vars(pin), replaced=replaced)


def remove_pin(tx: Transaction, scene: str) -> None:
    tx.execute(sa.delete(pins).where(_p.scene == scene))


def set_share(operator: Operator, scene: str, share: CanaryShare) -> None:
    _set(operator, canary_shares, scene, **vars(share.canary), percent=share.percent)


def remove_share(tx: Transaction, scene: str) -> None:
    tx.execute(sa.delete(canary_shares).where(_s.scene == scene))


def loaded_by_workers(tx: Transaction) -> set[tuple[str, str]]:
    """Return the name and version of each prompt that any worker has started with."""
    return {(row.name, row.version) for row in tx.execute(sa.select(loaded_prompts))}


def record_loaded(tx: Transaction, prompts: set[tuple[str, str]]) -> None:
    # In one order, so that workers that start together cannot deadlock.
    for name, version in sorted(prompts - loaded_by_workers(tx)):
        tx.insert_if_absent(loaded_prompts, name=name, version=version)


def _set(operator: Operator, table: sa.Table, scene: str, **values: Any) -> None:
    tx = operator.tx
    values |= {"operator": storable(operator.name), "reason": storable(operator.reason)}
    values["changed_at"] = tx.now
    # Another operator may remove the row between these two statements.
    while not tx.insert_if_absent(table, scene=scene, **values):
        if tx.execute(sa.update(table).where(table.c.scene == scene).values(values)).rowcount:
            return
