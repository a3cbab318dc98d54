"""What a caller says of a call's answer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Feedback:
    call_id: str
    score: float
    comment: str | None = None
    tenant: str | None = None
    any_tenant: bool = False
    """The caller is trusted with every tenant's calls. Otherwise the call must be `tenant`'s."""
