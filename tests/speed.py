"""A pytest plugin that saves the suite's processor time, and starts its longest tests first."""

import contextlib
import gc
import itertools
import os
import shutil
import sys
import tempfile

import pytest

from tests.processes import fork_server

_IN_MEMORY = "/dev/shm"
_ROOM_BYTES = 4 * 2**30  # A container's is often 64 MB.


def pytest_configure(config):
    gc.set_threshold(20_000)
    if hasattr(config, "workerinput"):  # It inherits the rest.
        return
    # For the Temporal servers: a call costs them about half as much like this.
    os.environ.setdefault("GOGC", "400")
    os.environ.setdefault("GOMAXPROCS", "1")
    if os.access(_IN_MEMORY, os.W_OK) and shutil.disk_usage(_IN_MEMORY).free > _ROOM_BYTES:
        tempfile.tempdir = os.environ.setdefault("TMPDIR", _IN_MEMORY)
    # macOS's own libraries do not survive a fork.
    if sys.platform == "linux" and not os.environ.get("SCENECALL_TEST_NO_FORKS"):
        stack = contextlib.ExitStack()
        config.add_cleanup(stack.close)
        stack.enter_context(fork_server())


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    slow, long, rest = [], [], []
    for item in items:
        marked = item.get_closest_marker
        (slow if marked("slow") else long if marked("long") else rest).append(item)
    # A worker takes two tests at first. Pair each long one with a short one, so that all start.
    pairs = itertools.zip_longest(slow + long, rest)
    items[:] = [item for pair in pairs for item in pair if item]


def pytest_collection_finish():
    gc.freeze()  # The modules will never be garbage.
