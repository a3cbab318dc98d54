"""What the tests' declared agents name as their tools."""

from datetime import timedelta

from temporalio import activity, workflow

import scenecall

refunds = []


@activity.defn
async def refund(amount: int) -> str:
    """Refund an amount."""
    use = scenecall.tool_context()
    refunds.append((amount, use.tenant, use.user))
    return f"refunded {amount}"


@activity.defn(name="refund")
async def other_refund(amount: int) -> str:
    return "by hand"


@activity.defn
def is_large(amount: int) -> bool:
    return amount > 100


@activity.defn
def whose() -> str:
    """Not async, so it needs a thread."""
    return str(scenecall.tool_context().user)


@activity.defn
async def count(text: str) -> int:
    return len(text)


@workflow.defn
class Measure:
    """Measure a text."""

    @workflow.run
    async def run(self, text: str) -> int:
        limit = timedelta(minutes=1)
        return await workflow.execute_activity(count, text, start_to_close_timeout=limit)


def plain(amount: int) -> None:
    pass
