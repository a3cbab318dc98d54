"""Two tools over sample orders in memory. Put your own order system in their place."""

from dataclasses import dataclass

from temporalio import activity
from temporalio.exceptions import ApplicationError

import scenecall


@dataclass
class Order:
    item: str
    price: float
    charges: int
    refunded: float = 0
    refund_id: str | None = None


ORDERS = {"A-1001": Order("电热水壶", 199, charges=2), "A-1002": Order("台灯", 59, charges=1)}


@activity.defn
async def find_order(order_id: str) -> Order:
    """Look up an order by its id, such as A-1001."""
    if order_id not in ORDERS:
        raise ApplicationError(f"There is no order {order_id}.", non_retryable=True)
    return ORDERS[order_id]


@activity.defn
async def refund_order(order_id: str, amount: float | None = None) -> Order:
    """Refund an amount of an order's last charge, or else all of it. An order is refunded once."""
    order = await find_order(order_id)
    amount = order.price if amount is None else amount
    if not 0 < amount <= order.price:
        raise ApplicationError(
            f"A refund is above 0, and at most {order.price}.", non_retryable=True
        )
    # It also has the tenant and the user, which the model can neither see nor set.
    use = scenecall.tool_context()
    # A retry has the same id, so this is safe to repeat, as any activity must be.
    if order.refund_id not in (None, use.id):
        raise ApplicationError(f"Order {order_id} has been refunded already.", non_retryable=True)
    order.refunded, order.refund_id = amount, use.id
    return order
