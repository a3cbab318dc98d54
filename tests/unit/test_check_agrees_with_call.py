"""`prompts check` reports what would fail every call, and a call gives the same reason."""

import json

import pytest
from typer.testing import CliRunner

from scenecall import ConfigError, InvalidInput, PromptRefused, UnknownScene
from scenecall.calls import composing
from scenecall.cli.prompts import app
from scenecall.contract.options import build_request
from scenecall.operations.batching import Batch
from scenecall.project import Project

pytestmark = pytest.mark.usefixtures("no_definitions")

CONFIG = """\
budget: {daily: 1}
providers:
  glm: {kind: glm}
  p:
    kind: openai
    base_url: http://127.0.0.1:1
    models: {m: {price: {input: 1, output: 1}}}
default_routes: [p/m]
"""
SCENE = "scenes:\n  s:\n    prompt: ask\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files, config=""):
        (tmp_path / "scenecall.yaml").write_text(CONFIG + config, "utf-8")
        for name, text in files.items():
            (path := tmp_path / "prompts" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())

    return write


def prompts(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def check():
    done = prompts("check", "--json")
    report = json.loads(done.stdout)
    assert done.exit_code == bool(report["errors"])
    return "\n".join(report["errors"]), "\n".join(report["notes"])


def compose(name, text="x"):
    scene = Project.load().scene(name)
    if refusal := scene.refusal("strict"):
        raise refusal
    request = build_request(name, {"text": text}, None, {})
    content = composing.new_turn(scene, request, [], "strict")
    composing.check(scene, request, content)
    return content.messages


IMPOSSIBLE = (
    "{type: object, properties: {a: {}, b: {}}, required: [a，b], additionalProperties: false}"
)


@pytest.mark.parametrize(
    ("text", "config", "name", "error", "says"),
    [
        ("---\nmodel: googleai/x\n---\n{{text}}", "", "ask", UnknownScene, "is not a route"),
        ("---\nmodel: “p/m”\n---\n{{text}}", "", "ask", UnknownScene, "U+201C"),
        ("---\nconfig: {topP: 5}\n---\n{{text}}", "", "ask", UnknownScene, "top_p"),
        ("a\n{{#if text}}", "", "ask", UnknownScene, "ask.prompt:2: {{#if text}} is never closed"),
        ("你好".encode("gbk"), "", "ask", UnknownScene, "not UTF-8"),
        ("{{text}}", "compliance: [Be kind.]\n", "ask", PromptRefused, "clauses: Be kind."),
        ('{{role "system"}}' + "字" * 2000, "", "ask", InvalidInput, "max_system_tokens 800"),
        ("字" * 7000 + "{{text}}", "", "ask", InvalidInput, "max_input_tokens 3,700"),
        (
            *("字" * 50 + "{{text}}", SCENE + "    max_total_input_tokens: 20\n", "s"),
            *(InvalidInput, "max_total_input_tokens 20"),
        ),
        ("｛｛text｝｝", SCENE, "s", InvalidInput, "ask.prompt:1: this is not the tag {{text}}"),
        ('{{text}}{{media url="http://a/b"}}', "", "ask", InvalidInput, "https: or data:image/"),
        (
            *("{{text}}", SCENE + f"    output_schema: {IMPOSSIBLE}\n", "s"),
            *(PromptRefused, "scenecall.yaml:12: Replace '，' (U+FF0C"),
        ),
        (
            *(f"---\noutput:\n  schema: {IMPOSSIBLE}\n---\n{{{{text}}}}", "", "ask"),
            *(PromptRefused, "ask.prompt:3: Replace '，' (U+FF0C"),
        ),
    ],
    ids=range(13),
)
def test_the_check_and_the_call_give_one_reason(write, text, config, name, error, says):
    write({"ask.prompt": text}, config)

    assert check()[0].count(says) == 1
    with pytest.raises(error) as refusal:
        compose(name)
    assert says in str(refusal.value) and "There is no scene" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("---\nmodel: glm/glm-5.3-flash\n---\n{{text}}", "filed_models"),
        ("{{media url=photo}}", "takes an image"),
    ],
)
def test_the_check_finds_a_prompt_that_no_route_would_take(write, text, says):
    write({"ask.prompt": text})
    assert says in check()[0]


def test_a_prompt_gives_the_reason_that_its_partial_could_not_be_read(write):
    write({"ask.prompt": "{{> rules}}{{text}}", "_rules.prompt": "你好".encode("gbk")})
    with pytest.raises(UnknownScene, match=r"_rules\.prompt: the file is not UTF-8"):
        compose("ask")


def test_one_broken_file_hides_no_other_problem_and_spoils_no_other_version(write):
    files = {"ask/v1.txt": "[user]\n{text}", "ask/v2.txt": "x"}
    write(files | {"b.prompt": "---\nmodel: x/y\n---\nx"})

    errors, _ = check()
    assert "v2.txt:1: text before" in errors and "'x/y' is not a route" in errors
    assert compose("ask") == [{"role": "user", "content": "x"}]


def test_a_draft_that_its_scene_could_not_serve_is_noted(write):
    text = "[system]\nCafe\u0301\u00a0rules.\u200b\n[user]\n{text}"
    files = {"ask/v1.txt": text, "ask/v2.txt": "[user]\n{text}"}
    write(files, SCENE + "    version: v1\ncompliance: [Café rules.]\n")

    errors, notes = check()
    assert errors == "" and "could not serve v2" in notes and "Café rules." in notes


def test_a_mistake_stops_a_release_but_not_a_version_that_is_released_and_works(write, tmp_path):
    write({"ask/v1.txt": "[user]\n填写｛name｝：{text}"})
    assert "U+FF5B" in check()[0]
    assert prompts("release", "ask").exit_code == 1

    # What release 0.1.0 wrote for this file.
    released = "8265b3d4552435fd3c2eda7b0f1f4c23984215d8d81cb1d4bbd0bb16e612c1aa"
    (tmp_path / "prompts.lock").write_text(f"format: 1\nreleased: {{ask/v1: '{released}'}}")
    errors, notes = check()
    assert errors == "" and "U+FF5B" in notes
    assert compose("ask") == [{"role": "user", "content": "填写｛name｝：x"}]


def test_render_takes_genkit_history(write):
    write({"ask.prompt": "{{text}}"})
    history = json.dumps([{"role": "model", "content": [{"text": "Hi"}]}])
    shown = prompts("render", "ask", "--input", '{"text": "x"}', "--messages", history)
    assert shown.stdout == "[assistant]\nHi\n\n[user]\nx\n"
    with pytest.raises(ConfigError, match=r"U\+FF1A"):
        prompts("render", "ask", "--input", '{"text"："x"}')


@pytest.mark.parametrize(
    ("limits", "most_tokens", "setting"),
    [
        ({}, 3700, "max_input_tokens"),
        ({"max_total_input_tokens": 3700}, 3100, "max_total_input_tokens"),
        ({"max_total_input_tokens": 6600}, 6000, "max_total_input_tokens"),
        ({"max_total_input_tokens": 6600, "max_input_tokens": 900}, 900, "max_input_tokens"),
    ],
)
def test_a_call_and_a_batch_stop_at_the_same_limit(write, tmp_path, limits, most_tokens, setting):
    text = '{{role "system"}}' + "字" * 1000 + '{{role "user"}}{{text}}'  # 600 tokens.
    write({"ask.prompt": text}, SCENE + "".join(f"    {k}: {v}\n" for k, v in limits.items()))
    fits = "a" * (most_tokens * 10 // 3)

    def batch(text):
        (path := tmp_path / "lines.jsonl").write_text(json.dumps({"text": text}))
        project = Project.load()
        return Batch(project, project.scene("s"), path, "name", {}, "queue")

    assert compose("s", fits)[-1]["content"] == fits
    assert batch(fits).lines[1].input_tokens == most_tokens + 600
    with pytest.raises(InvalidInput, match=setting):
        compose("s", fits + "a")
    with pytest.raises(ConfigError, match=setting):
        batch(fits + "a")
