"""Find the Temporal CLI, whose dev server is the embedded one, or install it."""

import asyncio
import logging
import os
import shutil
import subprocess
from pathlib import Path

from platformdirs import user_cache_path

from scenecall.errors import Unavailable
from scenecall.helpers.proxies import proxy_for
from scenecall.runtime.locks import FileLock

logger = logging.getLogger(__name__)

_HOW_TO_INSTALL = (
    "Install the Temporal CLI (https://docs.temporal.io/cli) so that `temporal` is on PATH, "
    "or set TEMPORAL_ADDRESS to a running server."
)
_ANY_HTTPS_URL = "https://download.invalid"
"""The installers choose their own hosts. This only finds the proxy that they would meet."""


def temporal_binary() -> Path:
    """Return the path of the Temporal CLI, and install it if it is missing.

    Installing blocks, and happens once for each user of a machine.
    """
    if on_path := shutil.which("temporal"):
        return Path(on_path)
    cache = user_cache_path("scenecall")
    binary = cache / "temporal"
    with FileLock(cache / "install.lock").exclusive():
        if not binary.exists():
            logger.warning("Installing the Temporal CLI in %s. This happens once.", cache)
            micromamba = shutil.which("micromamba")
            found = _from_conda_forge(micromamba, cache) if micromamba else _from_the_sdk(cache)
            binary.unlink(missing_ok=True)  # A link to a copy that has since been removed.
            binary.symlink_to(found)
    return binary


def _from_conda_forge(micromamba: str, cache: Path) -> Path:
    prefix = cache / "conda"
    shutil.rmtree(prefix, ignore_errors=True)
    options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
    command = [micromamba, "create", *options, "--prefix", str(prefix), "temporalio-cli"]
    proxy = proxy_for(_ANY_HTTPS_URL)
    # It would take socks:// for SOCKS4.
    environment = os.environ | ({"https_proxy": proxy.url} if proxy else {})
    done = subprocess.run(
        command, capture_output=True, text=True, stdin=subprocess.DEVNULL, env=environment
    )
    if done.returncode != 0:
        reason = done.stderr.strip().rpartition("\n")[2]
        reason = proxy.explain(reason) if proxy else reason
        raise Unavailable(f"micromamba could not install Temporal: {reason}. {_HOW_TO_INSTALL}")
    return prefix / "bin" / "temporal"


def _from_the_sdk(cache: Path) -> Path:
    """Download the CLI with the SDK, and return its path.

    The SDK downloads it only when it starts a server, so this starts one and stops it.
    """
    from temporalio.testing import WorkflowEnvironment

    proxy = proxy_for(_ANY_HTTPS_URL)
    downloads = cache / "downloads"
    downloads.mkdir(exist_ok=True)

    async def download() -> None:
        environment = await WorkflowEnvironment.start_local(download_dest_dir=str(downloads))
        await environment.shutdown()

    failure = "nothing arrived"
    try:
        asyncio.run(download())
    except RuntimeError as error:  # Perhaps only the server was slow to start.
        failure = proxy.explain(str(error)) if proxy else str(error)
    for path in downloads.glob("temporal*"):
        if path.suffix != ".downloading":
            return path
    raise Unavailable(f"The Temporal CLI could not be downloaded: {failure}. {_HOW_TO_INSTALL}")
