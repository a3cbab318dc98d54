"""The `scene_env` fixture. pytest loads this for every suite, so it imports only when used."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from scenecall.testing import SceneEnvironment


@pytest.fixture(scope="session")
def scenecall_temporal_address(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """Yield the address of one embedded server for all tests. Override it to use your own."""
    from scenecall.runtime.embedded import EmbeddedServer

    server = EmbeddedServer(tmp_path_factory.mktemp("temporal"))
    yield server.join().address
    server.leave()


@pytest.fixture
def scene_env(scenecall_temporal_address: str, tmp_path: Path) -> Iterator["SceneEnvironment"]:
    """Yield the project's scenes, with a simulated provider that the test can script."""
    from scenecall.testing import SceneEnvironment, Simulator

    with Simulator() as provider:
        yield SceneEnvironment(scenecall_temporal_address, provider, tmp_path)
