from decimal import Decimal

import pytest

from scenecall import ConfigError
from scenecall.project import Project

CONFIG = """\
budget:
  daily: 0.1
providers:
  deepseek:
    kind: deepseek
  glm:
    kind: glm
scenes:
  ask:
    prompt: ask
    version: v1
    routes: [deepseek/deepseek-flash, glm/glm-5.3-flash]
"""


@pytest.fixture
def load(tmp_path):
    (tmp_path / "prompts" / "ask").mkdir(parents=True)
    (tmp_path / "prompts" / "ask" / "v1.txt").write_text("[user]\n{text}")

    def load(text=CONFIG):
        (tmp_path / "scenecall.yaml").write_bytes(text.encode())
        return Project.load(tmp_path / "scenecall.yaml")

    return load


def test_the_defaults(load):
    project = load()

    scene = project.config.scenes["ask"]
    limits = (scene.max_system_tokens, scene.max_input_tokens, scene.max_output_tokens)
    assert limits == (800, 3700, 800)
    assert (scene.attempts_per_route, scene.reasks, scene.max_attempts) == (3, 2, 10)
    assert project.config.budget.daily == Decimal("0.1")
    assert [route.filed for route in project.routes] == [True, False]


def test_a_bom_and_crlf_make_no_difference(load):
    assert load("\ufeff" + CONFIG.replace("\n", "\r\n")).config == load().config


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("daily", "dialy", ":2: budget.dialy: unknown key. Did you mean 'daily'?"),
        ("0.1", "-1", ":2: budget.daily"),
        ("0.1", ".nan", ":2: budget.daily"),
        ("0.1", "1\n  critical_ceiling: 0.5", "critical_ceiling is below daily"),
        ("0.1", "1\n  timezone: Beijing", ":3: budget.timezone: 'Beijing' is not a time zone"),
        ("0.1", "1\n  daily: 2", ":3: not valid YAML: found duplicate key"),
        ("version: v1", "version: v2", "has no version 'v2'"),
        ("version: v1", "version: 1.10", ":11: scenes.ask.version: put this in quotes"),
        ("prompt: ask", "prompt: nope", ":10: scenes.ask.prompt: there is no prompt 'nope'"),
        ("glm/glm", "zhipu/glm", ":12: scenes.ask.routes.1: route 'zhipu/glm-5.3-flash' names"),
        ("glm-5.3-flash", "glm-9", "has no price in CNY"),
        ("deepseek-flash", "deepseek-chat", "was retired"),
        ("v1", "v1\n    output_schema: Missing", "no schema is registered as 'Missing'"),
        ("v1", "v1\n    output_schema: {type: strng}", "not a valid JSON Schema"),
        ("v1", "v1\n    chat_variable: other", "has no input 'other'"),
        ("kind: glm", "kind: glm\n    filed_models:", "give a list of model names"),
        ("kind: glm", "kind: glm\n    models: {m: {extra_body: {n: 2}}}", "the budget depends"),
        ("budget:", "imports: [no_such_module]\nbudget:", ":1: imports.0: importing"),
    ],
)
def test_a_mistake_is_refused_by_name_and_line(load, old, new, words):
    with pytest.raises(ConfigError) as raised:
        load(CONFIG.replace(old, new))

    assert words in str(raised.value)


@pytest.mark.parametrize("setting", ["api_key_env: sk-s3cret", "base_url: https://u:s3cret@h/"])
def test_a_secret_pasted_into_the_config_is_refused_and_not_echoed(load, setting):
    with pytest.raises(ConfigError) as raised:
        load(CONFIG.replace("kind: glm", f"kind: glm\n    {setting}"))

    assert "s3cret" not in str(raised.value)


def test_aliases_cannot_expand_without_bound(load):
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 10)]

    with pytest.raises(ConfigError, match="expands to more than"):
        load("\n".join(["a0: &a0 x", *levels]))


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("LLM_SCENE_OVERRIDES_JSON", "{", "not valid JSON"),
        ("LLM_SCENE_OVERRIDES_JSON", '{"ask": "v2"}', "should be like"),
        ("LLM_SCENE_OVERRIDES_JSON", '{"nope": {}}', "no scene 'nope'"),
        ("LLM_SCENE_OVERRIDES_JSON", '{"ask": {"verison": "v2"}}', "Did you mean 'version'"),
        ("LLM_SCENE_OVERRIDES_JSON", '{"ask": {"version": "v2"}}', "no version 'v2'"),
        ("LLM_CACHE_PREFIX_MODE", "lax", "use strict, warn or off"),
    ],
)
def test_a_wrong_variable_is_named(load, monkeypatch, variable, value, words):
    monkeypatch.setenv(variable, value)

    with pytest.raises(ConfigError) as raised:
        load()

    assert variable in str(raised.value) and words in str(raised.value)
