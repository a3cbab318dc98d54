"""A pytest plugin for tests that need a program which a machine may lack.

It is imported before pytest loads it, and has no assertions: PYTEST_DONT_REWRITE
"""

import os
import subprocess

import pytest

_LACKS = "Needs a tool: "
_CACHE_KEY = "scenecall/lacked_tools"


def unusable(tool, why):
    """Skip the test. CI has installed every tool, and so fails it instead."""
    if os.environ.get("SCENECALL_TEST_REQUIRE_ALL"):
        pytest.fail(f"{tool} is required here: {why}", pytrace=False)
    pytest.skip(f"{_LACKS}{tool}: {why}")


def working(tool, *probes, **options):
    """Return the first of these commands that succeeds. A program may be there and not work."""
    problems = []
    for probe in probes:
        try:
            done = subprocess.run(probe, capture_output=True, text=True, timeout=120, **options)
        except (OSError, subprocess.TimeoutExpired) as error:
            problems.append(f"{probe[0]}: {getattr(error, 'strerror', 'no answer')}")
            continue
        if done.returncode == 0:
            return probe
        problems.append(f"{probe[0]}: {first_line(done.stderr) or f'exit code {done.returncode}'}")
    return unusable(tool, "; ".join(problems))


def first_line(text):
    return str(text).strip().partition("\n")[0]


@pytest.fixture(scope="session")
def require():
    """`require(found, tool)` returns what was found, if anything was."""
    return lambda found, tool: found or unusable(tool, "not installed")


def pytest_addoption(parser):
    parser.addoption(
        "--lacked-tools",
        action="store_true",
        help="run only the tests that the last run skipped for lack of a tool",
    )


def pytest_collection_modifyitems(config, items):
    if config.option.lacked_tools:
        skipped = config.cache.get(_CACHE_KEY, None)
        if skipped is None:
            raise pytest.UsageError("--lacked-tools needs an earlier run")
        items[:] = [item for item in items if item.nodeid in skipped]


def pytest_sessionfinish(session, exitstatus):
    config = session.config
    if config.option.lacked_tools:
        if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK
    elif not hasattr(config, "workerinput") and hasattr(config, "cache"):
        reports = config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped", [])
        config.cache.set(_CACHE_KEY, [r.nodeid for r in reports if _LACKS in str(r.longrepr)])
