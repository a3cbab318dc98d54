"""Two tools over sample orders in memory. Put your own order system in their place."""

from dataclasses import dataclass

from temporalio import activity
from temporalio.exceptions import ApplicationError


@dataclass
class Order:
    item: str
    charges: int
    refunded: bool = False


ORDERS = {"A-1001": Order("电热水壶", charges=2), "A-1002": Order("台灯", charges=1)}


@activity.defn
async def find_order(order_id: str) -> Order:
    """Look up an order by its id, such as A-1001."""
    if order_id not in ORDERS:
        raise ApplicationError(f"There is no order {order_id}.", non_retryable=True)
    return ORDERS[order_id]


@activity.defn
async def refund_order(order_id: str) -> Order:
    """Refund an order's last charge."""
    order = await find_order(order_id)
    order.refunded = True  # Safe to repeat, as any activity must be.
    return order
