"""Commands read the `.env` beside the config. The real environment wins."""

import os
from unittest import mock

import pytest

from scenecall import load_env_file
from scenecall.cli.project import init
from scenecall.project import Project
from tests.deployment import run_cli
from tests.processes import run_python


@pytest.fixture
def env_file(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHON_DOTENV_DISABLED")
    monkeypatch.setenv("SCENECALL_CONFIG", str(tmp_path / "scenecall.yaml"))
    with mock.patch.dict(os.environ):
        yield tmp_path / ".env"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("\ufeffMY_KEY=a\r\nOTHER=b\r\n", "a"),
        ("# 密钥\n\n  export MY_KEY = a  # note", "a"),
        ('MY_KEY="a # b"', "a # b"),
        ("MY_KEY='a${HOME}'", "a${HOME}"),
        ('MY_KEY={"a": {"b": 1}}', '{"a": {"b": 1}}'),
        ("PART=x\nMY_KEY=old\nMY_KEY=${PART}${ABSENT:-y}", "xy"),
        ("MY_KEY=", None),
    ],
)
def test_values_as_people_write_them(env_file, text, value):
    env_file.write_bytes(text.encode())
    load_env_file()
    assert os.environ.get("MY_KEY") == value


def test_the_real_environment_wins(env_file):
    os.environ.update(MY_KEY="real", EMPTY="", HTTPS_PROXY="http://real")
    env_file.write_text("MY_KEY=file\nEMPTY=file\nhttps_proxy=http://file\nCOPY=${MY_KEY}")
    assert load_env_file() == ["COPY"]
    assert [os.environ[name] for name in ("MY_KEY", "EMPTY", "COPY")] == ["real", "", "real"]


@pytest.mark.parametrize("line", ["MY_KEY＝sk-secret", "MY_KEY: sk-secret", 'MY_KEY="sk-secret'])
def test_a_bad_line_is_named_but_not_quoted(env_file, caplog, line):
    env_file.write_text(f"FIRST=1\n\n{line}\nLAST=1\n", "utf-8")
    assert load_env_file() == ["FIRST", "LAST"]
    assert ".env:3 is left out" in caplog.text
    assert "secret" not in caplog.text


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_another_encoding_stops_no_command(env_file, caplog, encoding):
    env_file.write_text("# 密钥\nMY_KEY=a", encoding)
    assert load_env_file() == []
    assert "Save it as UTF-8" in caplog.text


def test_a_virtualenv_of_that_name_is_passed_over(env_file):
    env_file.mkdir()
    assert load_env_file() == []


def test_this_suite_reads_no_env_file(tmp_path):
    (tmp_path / ".env").write_text("MY_KEY=a")
    assert load_env_file(tmp_path / "scenecall.yaml") == []


def test_commands_and_the_starters_worker_read_it_but_the_library_does_not(env_file):
    init(root := env_file.parent)
    env_file.write_text("LLM_CACHE_PREFIX_MODE=loose")
    assert Project.load().prefix_mode == "strict"

    done = run_cli("prompts", "list", cwd=root.parent)
    assert done.returncode == 2
    assert "LLM_CACHE_PREFIX_MODE came from the project's .env" in done.stderr
    assert "is 'loose'" in run_python("worker.py", cwd=root).stderr


def test_the_starter_keeps_it_out_of_commits_and_images(tmp_path, capsys):
    (tmp_path / ".gitignore").write_text("mine\n")
    init(tmp_path)
    init(tmp_path / "new")

    assert (tmp_path / ".gitignore").read_text() == "mine\n"
    assert "See that it lists .env" in capsys.readouterr().out
    for name in (".gitignore", ".dockerignore"):
        assert ".env" in (tmp_path / "new" / name).read_text().split()
