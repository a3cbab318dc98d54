import contextlib

import pytest

from tests.calls import Calls


@pytest.fixture
async def calls(tmp_path, database_url, simulator):
    async with contextlib.AsyncExitStack() as stack:
        yield Calls(tmp_path, database_url, simulator, stack)
