"""The manual's reference tables and links, against the code."""

import re

import pytest
import typer
from pydantic_core import to_jsonable_python
from ruamel.yaml import YAML

import scenecall
from scenecall import cli
from scenecall.contract.options import CallOptions
from scenecall.ledger import schema, tables
from scenecall.project import agent_config, config
from scenecall.providers import routes
from tests import manual

SOURCE = manual.ROOT / "src" / "scenecall"


def documented_keys(heading):
    """Each key in full, with the text of its default. `.b` after `a.x` is `a.b`."""
    for keys, default, *_ in manual.rows("configuration", heading):
        first, *_ = names = manual.names(keys)
        names = [first.rpartition(".")[0] + name if name[0] == "." else name for name in names]
        defaults = default.split(", ")
        yield from zip(
            names, defaults if len(defaults) == len(names) else [default] * len(names), strict=True
        )


def fields_of(model, **sections):
    fields = {name: field for name, field in model.model_fields.items() if name not in sections}
    for name, section in sections.items():
        prefix = "models.NAME" if name == "models" else name
        fields |= {f"{prefix}.{key}": field for key, field in section.model_fields.items()}
    return fields


TOP_LEVEL = fields_of(config.Config, budget=config.BudgetConfig, privacy=config.PrivacyConfig)


@pytest.mark.parametrize(
    ("heading", "fields"),
    [
        ("Top level", {k: v for k, v in TOP_LEVEL.items() if k not in ("providers", "scenes")}),
        ("Scenes", fields_of(config.SceneConfig)),
        ("Providers", fields_of(routes.ProviderConfig, models=routes.ModelConfig)),
    ],
)
def test_config_keys_and_their_defaults(heading, fields):
    documented = dict(documented_keys(heading))
    assert documented.keys() == fields.keys()

    literal = {k: v for k, v in documented.items() if re.fullmatch(r"\d+|`[^`]+`", v)}
    assert {key: YAML(typ="safe").load(text.strip("`")) for key, text in literal.items()} == {
        key: to_jsonable_python(fields[key].get_default(call_default_factory=True))
        for key in literal
    }


def test_a_declared_agents_keys_and_their_defaults():
    fields = agent_config.AgentConfig.model_fields
    documented = {manual.names(row[0])[0]: row[1] for row in manual.rows("agents-http", "Settings")}
    assert documented.keys() == fields.keys()
    for key, text in documented.items():
        if text not in ("none", "required"):
            assert YAML(typ="safe").load(text.strip("`")) == fields[key].default


def test_commands():
    documented = {text.split()[0] for text in manual.first_column("running", "Commands")}
    assert documented == set(typer.main.get_command(cli.app).commands)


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
