"""How much a worker takes on at once, where its owner has not said."""

import resource

from temporalio.worker import (
    FixedSizeSlotSupplier,
    PollerBehaviorAutoscaling,
    WorkerConfig,
    WorkerTuner,
)

ACTIVITY_SLOTS = 3000
"""An attempt mostly waits. The SDK's 100 would queue calls behind slow answers."""
FEWEST_ACTIVITY_SLOTS = 1000
SPARE_FILES = 500
WAITING_SHARE_OF_SLOTS = 0.3
"""One provider's queue must not use up the slots that other providers' calls need."""

_SDK_SLOTS = 100
_KEPT_FOR_POLLS = 10
"""An open poll holds a slot for workflow tasks too."""


def set_defaults(config: WorkerConfig) -> None:
    if config.get("tuner") is None and config.get("max_concurrent_activities") is None:
        files = _allow_open_files(ACTIVITY_SLOTS + SPARE_FILES)  # Each request has a socket.
        # The SDK warns if its owner's threads are fewer than the slots.
        threads = getattr(config.get("activity_executor"), "_max_workers", ACTIVITY_SLOTS)
        slots = min(files - SPARE_FILES, threads)
        config["max_concurrent_activities"] = max(FEWEST_ACTIVITY_SLOTS, slots)
    if not (
        config.get("activity_task_poller_behavior")
        or config.get("max_concurrent_activity_task_polls")
    ):
        # Each poll that a frozen worker has left open swallows a retry, so keep few open.
        config["activity_task_poller_behavior"] = PollerBehaviorAutoscaling(1, 5, initial=1)


def local_attempt_slots(config: WorkerConfig) -> int:
    """Return how many attempts may be local activities at once. Other work keeps half the slots."""
    tuner = config.get("tuner")
    tasks = config.get("max_concurrent_workflow_tasks") or _slots_in(tuner, "workflow")
    local = config.get("max_concurrent_local_activities") or _slots_in(tuner, "local_activity")
    return max(0, min(tasks // 2, local // 2, tasks - _KEPT_FOR_POLLS))


def _slots_in(tuner: WorkerTuner | None, kind: str) -> int:
    """Return a tuner's number of slots, if that is fixed. Otherwise return the SDK's default."""
    supplier = getattr(tuner, f"{kind}_slot_supplier", None)
    return supplier.num_slots if isinstance(supplier, FixedSizeSlotSupplier) else _SDK_SLOTS


def _allow_open_files(wanted: int) -> int:
    """Raise this process's limit of open files towards `wanted`, and return how near it came."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    return allowed
