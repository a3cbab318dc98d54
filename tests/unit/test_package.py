import subprocess
import sys
from pathlib import Path

import pytest

import scenecall
from scenecall.text import harmless


@pytest.mark.parametrize("name", scenecall.__all__)
def test_every_public_name_exists(name):
    assert getattr(scenecall, name).__name__ == name


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "scenecall", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"temporalio", "openai", "sqlalchemy"}


def test_the_starters_prompts_are_the_repositorys():
    root, starter = Path(__file__).parents[2], Path(scenecall.__file__).with_name("starter")
    files = [path for path in (starter / "prompts").rglob("*") if path.is_file()]

    assert files
    for path in files:
        assert (root / path.relative_to(starter)).read_bytes() == path.read_bytes()


def test_control_codes_never_reach_the_terminal():
    assert harmless("a\x1b[2J\rb\u202e\n你") == "a\\u001b[2J\\u000db\\u202e\n你"
