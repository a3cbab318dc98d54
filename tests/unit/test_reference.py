"""The manual's reference pages, tables and links, against the code."""

import re
from dataclasses import replace

import pytest
import typer
from ruamel.yaml import YAML

import scenecall
from scenecall import cli
from scenecall.contract.options import CallOptions
from scenecall.ledger import schema, tables
from scenecall.project import agent_config
from scenecall.project.scene_config import SceneConfig
from tests import manual
from tools import reference
from tools.reference import source
from tools.reference.markdown import MissingDescription

SOURCE = manual.ROOT / "src" / "scenecall"


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_generated_pages_are_current(name):
    written = (reference.FOLDER / name).read_text("utf-8")
    assert written == reference.PAGES[name](), "Run `make reference`."


def test_an_option_needs_help_text(monkeypatch):
    def count(limit: int = 1):
        """Count to a limit."""

    app = typer.Typer(add_completion=False)
    app.command()(count)
    monkeypatch.setattr(cli, "app", app)

    with pytest.raises(MissingDescription, match="--limit"):
        reference.PAGES["commands.md"]()


@pytest.mark.parametrize(
    ("page", "cls", "member"),
    [("settings.md", SceneConfig, "reasks"), ("python.md", scenecall.CallResult, "cost")],
)
def test_a_setting_or_a_public_name_needs_a_docstring(monkeypatch, page, cls, member):
    found = source.definitions(cls.__module__)
    undescribed = source.Definition(member, doc=None)
    members = (*found[cls.__name__].members, undescribed)
    monkeypatch.setitem(found, cls.__name__, replace(found[cls.__name__], members=members))

    with pytest.raises(MissingDescription, match=member):
        reference.PAGES[page]()


def test_a_declared_agents_keys_and_their_defaults():
    fields = agent_config.AgentConfig.model_fields
    documented = {manual.names(row[0])[0]: row[1] for row in manual.rows("agents-http", "Settings")}
    assert documented.keys() == fields.keys()
    for key, text in documented.items():
        if text not in ("none", "required"):
            assert YAML(typ="safe").load(text.strip("`")) == fields[key].default


def test_call_options():
    documented = manual.first_column("calls", "Calling scenes")
    assert documented == {"output_type", *CallOptions.__annotations__}


def test_errors():
    documented = {name for row in manual.rows("calls", "Errors") for name in manual.names(row[1])}
    public = (getattr(scenecall, name) for name in scenecall.__all__)
    errors = {c.__name__ for c in public if isinstance(c, type) and issubclass(c, Exception)}
    assert documented == errors - {"SceneError", "RouteFailed"}


def test_the_ledgers_columns_outcomes_and_tables():
    columns = set(tables.attempts.c.keys()) - {"call_id", "attempt"}
    assert manual.first_column("ledger", "`ob_ai_call`") == columns | set(tables.Outcome)
    others = {*tables.metadata.tables, schema.VERSION_TABLE} - {"ob_ai_call"}
    assert manual.first_column("ledger", "The other tables") == others


def test_environment_variables():
    variable = re.compile(r"\b(?:SCENECALL(?!_TEST)|LLM)_[A-Z_]+")
    code = "".join(path.read_text("utf-8") for path in SOURCE.rglob("*.py"))
    text = "".join(path.read_text("utf-8") for path in manual.PAGES)
    assert set(variable.findall(text)) == set(variable.findall(code))


@pytest.mark.parametrize("path", manual.PAGES, ids=lambda path: path.stem)
def test_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
