import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import scenecall
from scenecall.helpers.text import escape_control_codes
from scenecall.operations import starter

PYPROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))


@pytest.mark.parametrize("name", scenecall.__all__)
def test_every_public_name_exists(name):
    assert getattr(scenecall, name).__name__ == name


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "scenecall", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"temporalio", "openai", "sqlalchemy"}


def test_the_command_shows_the_packages_version():
    shown = subprocess.check_output([sys.executable, "-m", "scenecall", "--version"], text=True)

    assert shown == f"scenecall {PYPROJECT['project']['version']}\n"


def test_the_wheel_carries_every_part_of_the_starter():
    included = PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    assert included == {part: f"scenecall/starter/{part}" for part in starter.PARTS}


def test_control_codes_never_reach_the_terminal():
    assert escape_control_codes("a\x1b[2J\rb\u202e\n你") == "a\\u001b[2J\\u000db\\u202e\n你"
