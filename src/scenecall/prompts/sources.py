"""Where prompts come from: a directory, a file, or a URL that the operator's config names."""

import asyncio
import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePath
from urllib.parse import unquote, urlsplit

from scenecall.errors import ConfigError
from scenecall.helpers.text import MAX_FILE_BYTES

FETCH_SECONDS = 10

Key = tuple[str, str | None, str | None]
"""A prompt's id, version and variant."""


def files_in(directory: Path) -> Iterator[tuple[Path, str | None]]:
    """Yield each prompt or partial file, with the id that its folder gives it, or None."""
    for path in sorted([*directory.glob("*"), *directory.glob("*/*")]):
        place = path.relative_to(directory).parts
        suffixes = (".prompt", ".txt") if len(place) == 2 else (".prompt",)
        if path.suffix.lower() in suffixes and not any(part.startswith(".") for part in place):
            yield path, place[0] if len(place) == 2 else None


def key_of(path: PurePath, folder: str | None = None) -> Key:
    if folder is not None:
        return folder, path.stem, None
    name, _, variant = path.stem.partition(".")
    return name, None, variant or None


def path_in(url: str) -> PurePath:
    return PurePath(unquote(urlsplit(url).path))


def without_secrets(url: str) -> str:
    """Return the URL without its user, password and query, which may hold credentials."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def fetch(url: str, sha256: str | None) -> str:
    shown = without_secrets(url)
    with ThreadPoolExecutor(1) as thread:  # The caller may be inside an event loop already.
        content = thread.submit(asyncio.run, _download(url, shown)).result()
    found = hashlib.sha256(content).hexdigest()
    if sha256 is not None and found != sha256.lower():
        raise ConfigError(f"{shown}: its sha256 is {found}, not the pinned {sha256}")
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise ConfigError(f"{shown}: it is not UTF-8") from None


async def _download(url: str, shown: str) -> bytes:
    import httpx2  # Slow to import, and seldom needed here.

    from scenecall.helpers.http_transport import http_transport

    content = bytearray()
    try:
        async with (
            asyncio.timeout(FETCH_SECONDS),
            httpx2.AsyncClient(timeout=None, transport=http_transport(url)) as client,
            client.stream("GET", url) as response,
        ):
            if response.status_code != 200:
                raise ConfigError(f"{shown}: HTTP {response.status_code}")
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > MAX_FILE_BYTES:
                    raise ConfigError(f"{shown}: it is over the limit of {MAX_FILE_BYTES:,} bytes")
    except TimeoutError:
        raise ConfigError(f"{shown}: no whole reply in {FETCH_SECONDS} s") from None
    except httpx2.HTTPError as error:
        raise ConfigError(f"{shown}: {type(error).__name__}: {error}") from None
    return bytes(content)
