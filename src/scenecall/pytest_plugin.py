"""The `scene_env` fixture. pytest loads this for every suite, so it imports only when used."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from scenecall.testing import SceneEnvironment


@pytest.fixture(scope="session")
def scenecall_temporal_address(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """One embedded server for the session. Override this fixture to use your own."""
    from scenecall.runtime.embedded import EmbeddedServer

    server = EmbeddedServer(tmp_path_factory.mktemp("temporal"))
    yield server.join().address
    server.leave()


@pytest.fixture
def scene_env(scenecall_temporal_address: str, tmp_path: Path) -> Iterator["SceneEnvironment"]:
    """The project's scenes, with a simulated provider that the test can script."""
    from scenecall.testing import SceneEnvironment, Simulator

    with Simulator() as provider:
        yield SceneEnvironment(scenecall_temporal_address, provider, tmp_path)
