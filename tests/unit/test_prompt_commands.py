"""The registry's layouts and sources, and the commands that need no server."""

import functools
import hashlib
import json
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from scenecall import ConfigError, PromptRegistry
from scenecall.cli.project import init
from scenecall.operations.evaluation.golden import read_golden
from scenecall.project import Project
from tests.deployment import run_cli

GREET = '---\nconfig: {temperature: 0.5}\n---\n{{role "system"}}\nBe kind.\n{{role "user"}}{{a}}\n'


@pytest.fixture
def root(tmp_path):
    init(tmp_path)
    return tmp_path


@pytest.fixture
def cli(root):
    return functools.partial(run_cli, "prompts", cwd=root)


def edit(path, old, new):
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def configure(root, text):
    edit(root / "scenecall.yaml", "scenes:\n", f"{text}\nscenes:\n")


def test_a_flat_files_version_is_its_hash_however_it_was_saved(tmp_path):
    saved = {
        "a.prompt": GREET.encode(),
        "b.PROMPT": b"\xef\xbb\xbf\r\n" + GREET.replace("\n", " \r\n").encode() + b"\r\n",
        "a.formal.prompt": GREET.replace("kind", "formal").encode(),
    }
    for name, content in saved.items():
        (tmp_path / name).write_bytes(content)
    registry = PromptRegistry(tmp_path)
    plain, windows, formal = registry.get("a"), registry.get("b"), registry.get("a", None, "formal")
    assert plain.version == windows.version == plain.content_hash[:12] != formal.version
    assert plain.render({"a": "x"}) == windows.render({"a": "x"})
    assert registry.get("a", plain.version) is plain
    assert registry.get("a.formal") is formal
    with pytest.raises(ConfigError, match="has no version"):
        registry.get("a", formal.version)


def test_editing_or_deleting_a_released_version_fails_the_check(root, cli):
    assert cli("release", "translate", "v1").returncode == 0
    assert cli("check").returncode == 0

    edit(root / "prompts/_rules.prompt", "规则", "规定")
    assert "translate/v1 is released, and it or a partial has changed" in cli("check").stdout
    assert cli("release", "translate", "v1").returncode == 2
    assert "has changed" in str(Project.load(root / "scenecall.yaml").scene("translate").problems)

    (root / "prompts/translate/v1.prompt").unlink()
    gone = cli("check")
    assert (gone.returncode, "its file is gone" in gone.stdout) == (1, True)


def test_new_list_and_diff(root, cli):
    cli("release", "triage", "v1")
    assert "triage/v2.txt" in cli("new", "triage").stdout
    edit(root / "prompts/triage/v2.txt", "工单内容", "工单")
    assert "-工单内容：\n+工单：" in cli("diff", "triage", "v1", "v2").stdout
    listed = [r for r in json.loads(cli("list", "--json").stdout) if r["prompt"] == "triage"]
    assert [(r["version"], r["state"], r["scenes"]) for r in listed] == [
        ("v1", "released", "triage"),
        ("v2", "draft", ""),
    ]


def test_a_missing_compliance_clause_is_named_unless_the_scene_is_internal(root, cli):
    edit(root / "prompts/summarize/v1.txt", "- 不评判任何人的外貌。\n", "")
    refused = cli("check")
    assert (refused.returncode, "no_appearance" in refused.stdout) == (1, True)
    edit(
        root / "scenecall.yaml",
        "prompt: summarize\n",
        "prompt: summarize\n    user_facing: false\n",
    )
    assert cli("check").returncode == 0


def test_definitions_in_code_reach_the_commands(root, cli):
    (root / "ours.py").write_text(
        "import scenecall\n"
        "scenecall.register_partial('end', '!')\n"
        "scenecall.register_helper(str.upper, 'upper')\n"
        "scenecall.register_prompt('shout', '{{upper a}}{{> end}}', version='v1')\n"
        "scenecall.register_prompt('bad', '{{role \"system\"}}{{now}}')\n"
    )
    configure(root, "imports: [ours]")
    shown = cli("render", "shout", "v1", "--input", '{"a": "hi"}', "--json")
    assert json.loads(shown.stdout) == [{"role": "user", "content": "HI!"}]
    assert "<prompt bad>:1: volatile placeholder" in cli("check").stdout


@pytest.fixture
def site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("site")
    (directory / "greet.prompt").write_text(GREET)
    (directory / "huge.prompt").write_text("x" * 2_000_000)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield directory, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_prompts_load_from_a_file_or_a_pinned_url(root, site):
    directory, url = site
    (directory / "local.prompt").write_text(GREET)
    pin = hashlib.sha256(GREET.encode()).hexdigest()
    sources = [{"url": f"{url}/greet.prompt", "sha256": pin}, {"path": f"{directory}/local.prompt"}]
    configure(root, f"prompt_sources: {json.dumps(sources)}")
    prompts = Project.load(root / "scenecall.yaml").prompts
    assert prompts.get("greet").content_hash == prompts.get("local").content_hash


@pytest.mark.parametrize(
    ("name", "pin", "says"),
    [("greet", "0" * 64, "not the pinned"), ("huge", None, "over the limit"), ("no", None, "404")],
)
def test_a_url_that_cannot_be_trusted_is_refused_without_its_query(tmp_path, site, name, pin, says):
    with pytest.raises(ConfigError, match=says) as refusal:
        PromptRegistry(tmp_path, urls=[(f"{site[1]}/{name}.prompt?signature=secret", pin)])
    assert "secret" not in str(refusal.value)


def test_the_overrides_variable_cannot_lift_a_guard(root, monkeypatch):
    monkeypatch.setenv("LLM_SCENE_OVERRIDES_JSON", '{"triage": {"core": false}}')
    with pytest.raises(ConfigError, match="cannot change 'core'"):
        Project.load(root / "scenecall.yaml")


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ('{"expect": {"contians": "x"}}', "Did you mean 'contains'"),
        ('{"input": {}, "expect": {}}', "give a check"),
        ('{"expect": {"regex": "("}}', "not a regular expression"),
        ('{"expect": {"python": "nowhere:f"}}', "cannot import"),
        ('{"expect": {"contains": "a", "contains": "b"}}', "given twice"),
        ('{"expect": ', "not valid JSON"),
    ],
)
def test_a_bad_golden_line_is_refused_by_number(tmp_path, line, says):
    (tmp_path / "g.jsonl").write_text(f'{{"expect": {{"contains": "x"}}}}\n\n{line}\n')
    with pytest.raises(ConfigError, match=rf"g\.jsonl:3: .*{says}"):
        read_golden(tmp_path / "g.jsonl")
