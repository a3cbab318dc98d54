"""What a worker or a caller needs to know about its namespace and task queue."""

import asyncio
import contextlib
import re
import time
from collections.abc import Sequence
from datetime import timedelta

from temporalio.api.enums.v1 import IndexedValueType, TaskQueueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest
from temporalio.api.taskqueue.v1 import PollerInfo, TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.common import SearchAttributeKey
from temporalio.service import RPCError

from scenecall.contract.search_attributes import BASIC

RPC_TIMEOUT = timedelta(seconds=10)
WORKER_SILENT_SECONDS = 75
"""An idle worker's poll lasts a minute."""

Keys = Sequence[SearchAttributeKey[str]]

_LEDGER_IN_IDENTITY = re.compile(r" ledger:(\w+)$")
_PROJECT_IN_IDENTITY = re.compile(r" project:(\w+) ledger:\w+$")


async def has_search_attributes(client: Client, keys: Keys = BASIC) -> bool:
    """Return whether the namespace has these search attributes.

    Setting an unknown one would stall a call. This asks by a query, which needs no operator rights.
    """
    query = " AND ".join(f"{key.name} = 'probe'" for key in keys)
    try:
        await client.count_workflows(query, rpc_timeout=RPC_TIMEOUT)
    except RPCError:
        return False
    return True


async def register_search_attributes(client: Client, keys: Keys = BASIC) -> None:
    """Add search attributes if the server allows it. Temporal Cloud does not."""
    keyword = IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD
    request = AddSearchAttributesRequest(
        namespace=client.namespace,
        search_attributes={key.name: keyword for key in keys},
    )
    with contextlib.suppress(RPCError):
        await client.operator_service.add_search_attributes(request, timeout=RPC_TIMEOUT)


async def pollers(client: Client, task_queue: str) -> Sequence[PollerInfo]:
    """Return the workers seen in the last few minutes. Some may have died since."""
    request = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=task_queue),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
    )
    described = await client.workflow_service.describe_task_queue(
        request, retry=True, timeout=RPC_TIMEOUT
    )
    return described.pollers


async def wait_until_listed(client: Client, task_queue: str, identity: str | None) -> None:
    """Wait for a worker's first poll. Give up quietly if Temporal is slow to show it."""
    with contextlib.suppress(RPCError, TimeoutError):
        async with asyncio.timeout(RPC_TIMEOUT.total_seconds()):
            while identity not in {p.identity for p in await pollers(client, task_queue)}:
                await asyncio.sleep(0.05)


async def recent_workers(client: Client, task_queue: str) -> list[str]:
    """Return the identities of the workers that are probably still running."""
    recent = time.time() - WORKER_SILENT_SECONDS
    seen = await pollers(client, task_queue)
    return sorted({p.identity for p in seen if p.last_access_time.ToSeconds() > recent})


def worker_identity(identity: str, project_id: str, ledger_id: str) -> str:
    """Return the identity under which a worker polls. Other workers read both ids from it."""
    return f"{identity} project:{project_id} ledger:{ledger_id}"


def project_in(identity: str) -> str | None:
    match = _PROJECT_IN_IDENTITY.search(identity)
    return match[1] if match else None


def ledger_in(identity: str) -> str | None:
    match = _LEDGER_IN_IDENTITY.search(identity)
    return match[1] if match else None
