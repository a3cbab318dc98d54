"""Real servers for the whole suite. Only the provider is simulated."""

import os

import pytest
from hypothesis import settings

from scenecall.content import schemas
from scenecall.prompts import definitions
from scenecall.prompts.dotprompt import helpers
from scenecall.testing import Simulator
from tests.postgres import running_postgres

pytest_plugins = ["tests.speed", "tests.tools", "tests.browser", "tests.two_workers"]

# These are about Temporal or a provider, and run no statement that the others do not.
ALIKE_ON_EITHER_DATABASE = {
    *("test_failures", "test_pacing", "test_rolling_deploy", "test_overload", "test_manual"),
    *("test_slow_neighbours", "test_temporal_ui", "test_example_flows", "test_dotprompt_calls"),
    *("test_frameworks", "test_encryption", "test_mixed_versions", "test_genkit_habits"),
}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_report_header():
    return "provider: simulated on loopback; Temporal and the databases are real"


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    """No test may reach a real provider, server or ledger through the developer's shell."""
    prefixes = ("TEMPORAL_", "SCENECALL_", "LLM_", "DEEPSEEK_", "GLM_", "OPENAI_", "OTEL_")
    for name in list(os.environ):
        if name.startswith(prefixes) and not name.startswith("SCENECALL_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PYTHON_DOTENV_DISABLED", "1")  # Nor through the checkout's .env.
    monkeypatch.setenv("TEMPORAL_CONFIG_FILE", str(tmp_path / "no-profiles.toml"))


@pytest.fixture(scope="session")
def temporal_address(scenecall_temporal_address):
    return scenecall_temporal_address


@pytest.fixture(scope="session")
def postgres():
    """One for each of pytest's workers, so a test may stop it, if it starts it again."""
    with running_postgres() as server:
        yield server


@pytest.fixture
def database_url(request, tmp_path):
    """SQLite, unless the test or SCENECALL_TEST_DATABASE asks for PostgreSQL."""
    if getattr(request, "param", os.environ.get("SCENECALL_TEST_DATABASE")) == "postgres":
        return request.getfixturevalue("postgres").new_database()
    return f"sqlite:///{tmp_path / 'ledger.db'}"


@pytest.fixture
def simulator():
    with Simulator(prices={"flat": ("0.04", "2", "8"), "dear": ("0.4", "20", "80")}) as simulator:
        yield simulator


@pytest.fixture
def no_definitions(monkeypatch):
    """What a test registers in code goes when it ends."""
    monkeypatch.setattr(schemas, "_registered", {})
    for name in ("prompts", "partials"):
        monkeypatch.setattr(definitions, name, {})
    monkeypatch.setattr(helpers, "registered", {})


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        chosen = getattr(getattr(item, "callspec", None), "params", {})
        if "database_url" in item.fixturenames and "database_url" not in chosen:
            if item.path.stem in ALIKE_ON_EITHER_DATABASE:
                continue
            item.add_marker("either_database")
