"""A real browser, and a dashboard for it to visit.

It is imported before pytest loads it, and has no assertions: PYTEST_DONT_REWRITE
"""

import shutil

import pytest

from tests.deployment import TOKENS
from tests.tools import first_line, unusable


@pytest.fixture
async def page(require):
    from playwright.async_api import Error, async_playwright, expect  # Slow to import.

    chromium = require(shutil.which("chromium"), "Chromium")
    async with async_playwright() as playwright:
        try:
            browser = await playwright.chromium.launch(executable_path=chromium)
            page = await browser.new_page(http_credentials={"username": "", "password": "token-op"})
        except Error as error:
            unusable("Chromium", first_line(error))
        expect.set_options(timeout=30_000)  # The default of 5 s is short for a busy machine.
        yield page
        await browser.close()


@pytest.fixture
def serve_dashboard(deployment, monkeypatch):
    """`await serve_dashboard()` gives the address of a server in this process."""

    async def serve(**environment):
        from scenecall.server import hosting

        given = TOKENS | {"SCENECALL_DATABASE_URL": deployment.database_url} | environment
        for name, value in given.items():
            monkeypatch.setenv(name, value)
        listener = deployment.stack.enter_context(hosting.listen("127.0.0.1", 0))
        serving = hosting.serving(await deployment.connect(), listener)
        return await deployment.stack.enter_async_context(serving)

    return serve
