"""Full-width and invisible characters in scenecall.yaml and in frontmatter."""

import pytest

from scenecall import ConfigError
from scenecall.content.impossible_schemas import contradictions
from scenecall.helpers.yamltext import Document
from scenecall.project.config_file import load_config
from tests.unit.test_dotprompt import compiled

pytestmark = pytest.mark.usefixtures("no_definitions")

CONFIG = """\
budget:
  daily: 200  # 每日上限：元
  timezone: Asia/Shanghai
compliance:
  - 注意：不评判“外貌”，不下结论。
providers:
  deepseek: {kind: deepseek, api_key_env: KEY}
scenes:
  ask:
    prompt: ask
    version: v1
    routes: [deepseek/deepseek-flash]
    critical: true
"""


def front(side, fields):
    lines = "".join(f"    {line}\n" for line in fields.split("\n"))
    return f"---\n{side}:\n  schema:\n{lines}---\nx"


@pytest.mark.parametrize(
    ("old", "new", "line", "code"),
    [
        ("daily: 200", "daily：200", 2, "FF1A"),
        ("daily: 200  # 每日上限：元\n  timezone: Asia/Shanghai", "daily：200", 2, "FF1A"),
        ("daily: 200", "daily:\u00a0200", 2, "00A0"),
        ("daily: 200", "daily\u00a0: 200", 2, "00A0"),
        ("daily: 200", "dai\u200bly: 200", 2, "200B"),
        ("  daily", "\u3000\u3000daily", 2, "3000"),
        ("  timezone", "\u00a0\u00a0timezone", 3, "00A0"),
        ("    version", "\u3000\u3000version", 11, "3000"),
        ("budget:", "budget：", 1, "FF1A"),
        ("scenes:", "scenes:\u3000", 8, "3000"),
        ("scenes:", "＃ 场景\nscenes:", 8, "FF03"),
        ("critical: true", "critical：true", 13, "FF1A"),
        ("true", "true\u3000# 注释", 13, "3000"),
        ("true", "true ＃ Note: x", 13, "FF03"),
        ("v1", "“v1”", 11, "201C"),
        ("deepseek, api", "deepseek，api", 7, "FF0C"),
        ("[deepseek/deepseek-flash]", "［deepseek/deepseek-flash］", 12, "FF3B"),
        ("flash]", "flash］", 12, "FF3D"),
        ("  - 注意", "  －\u3000注意", 5, "FF0D"),
        ("budget:", "currency: ＣＮＹ\nbudget:", 1, "FF23"),
    ],
)
def test_a_config_error_names_the_character_its_line_and_the_fix(tmp_path, old, new, line, code):
    (path := tmp_path / "scenecall.yaml").write_text(CONFIG.replace(old, new), "utf-8")
    with pytest.raises(ConfigError, match=rf"yaml:{line}: (Replace|Delete) .*U\+{code}"):
        load_config(path)


@pytest.mark.parametrize(
    ("old", "new"),
    [("    version", "   version"), ("daily", "dialy"), ("ask\n", "ask: 你好，世界\n")],
)
def test_prose_is_not_blamed_for_another_error(tmp_path, old, new):
    (path := tmp_path / "scenecall.yaml").write_text(CONFIG.replace(old, new), "utf-8")
    with pytest.raises(ConfigError) as refusal:
        load_config(path)
    assert "U+" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("a:\n\tb: 1", "not tabs"),
        ("```yaml\na: 1\n```", "code fence"),
        ("a: 1\nb: \x1b[0m", r":2: .*U\+001B"),
    ],
)
def test_a_tab_a_code_fence_and_a_control_character_are_named(text, says):
    with pytest.raises(ConfigError, match=says):
        Document.parse(text, "c.yaml")


@pytest.mark.parametrize(
    ("fields", "line", "code"),
    [
        ("name：string，说明", 4, "FF1A"),
        ("a: string\n姓名：string", 5, "FF1A"),
        ("a(object):\n  b:\n\u3000c: string", 6, "3000"),
        ("name: string，说明", 4, "FF0C"),
        ("tags(array，标签): string", 4, "FF0C"),
        ("tags(array, 标签）: string", 4, "FF09"),
        ("kind（enum）: [a, b]", 4, "FF08"),
        ("kind(enum): 【甲，乙】", 4, "3010"),
        ("type: object\nproperties:\n  a: {type: “string”}", 6, "201C"),
    ],
)
def test_a_schema_that_fails_to_load_names_the_character(fields, line, code):
    with pytest.raises(ConfigError, match=rf"p\.prompt:{line}: .*U\+{code}"):
        compiled(front("output", fields))


@pytest.mark.parametrize("side", ["input", "output"])
@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ("tags（array）: string", "FF08"),
        ("标签（array，若干个）: string", "FF08"),
        ("note？: string", "FF1F"),
        ("name\u00a0: string", "00A0"),
        ("kind(enum): [spam，ham]", "FF0C"),
        ("kind(enum): [spam，ham, other]", "FF0C"),
        ("kind(enum): [正面、负面]", "3001"),
        ("kind(enum): [“是”, “否”]", "201C"),
        ("required: [a，b]\ntype: object", "FF0C"),
        ("properties: {a: {type：string}}\ntype: object", "FF1A"),
    ],
)
def test_a_schema_that_loads_as_something_else_is_a_mistake(side, fields, code):
    mistake = compiled(front(side, fields)).mistakes[0]
    assert mistake.startswith("p.prompt:4:") and f"U+{code}" in mistake


def test_frontmatter_that_a_wide_indent_moved_to_the_top_is_a_mistake():
    prompt = compiled("---\noutput:\n  schema:\n\u3000\u3000answer: string\n---\nx")
    assert prompt.mistakes[0].startswith("p.prompt:4: Replace U+3000")


def test_quoting_says_that_it_is_text_and_keeps_the_hash():
    bare, quoted = (compiled(front("output", f"a(enum): [{x}]")) for x in ("好，的", '"好，的"'))
    assert (len(bare.mistakes), quoted.mistakes) == (1, ())
    assert bare.content_hash == quoted.content_hash


def test_a_label_with_a_full_width_sign_is_only_noted():
    prompt = compiled(front("output", "a(enum): [100％, N／A, （1）]"))
    assert (prompt.mistakes, bool(prompt.notes)) == ((), True)


def test_prose_in_frontmatter_is_left_alone():
    prompt = compiled(
        "---\ndescription: “翻译”：中译英，简洁\nauthor: “老王”\nlabels: [甲，乙]\n"
        "config: {stopSequences: [。, 用户：, User：]}\n"
        "input:\n  default: {语言: “英文”}\n  schema:\n"
        "    语言: string, 目标语言（如：英文），必填\n"
        "    金额（元）?: number, the user’s\u00a0total\n    列表?(array, 甲，乙（丙）): string\n"
        "output:\n  schema:\n    a(enum): [是（确定）, 1–3, don’t know, ？, 👨\u200d💻]\n"
        "---\n{{语言}}"
    )
    assert (prompt.mistakes, prompt.notes) == ((), ())


CLOSED = {"type": "object", "properties": {"a": {}}, "additionalProperties": False}
NEEDS_B = CLOSED | {"required": ["b"]}


@pytest.mark.parametrize(
    ("schema", "fatal"),
    [
        (NEEDS_B, [True]),
        ({"type": "object", "properties": {"x": NEEDS_B}, "required": ["x"]}, [True]),
        ({"type": "object", "properties": {"x": NEEDS_B}}, [False]),
        ({"type": "array", "items": NEEDS_B}, [False]),
        ({"anyOf": [NEEDS_B, CLOSED]}, [False]),
        ({"type": "integer", "enum": ["1，2"]}, [True]),
        ({"type": "string", "minLength": 5, "maxLength": 2}, [True]),
        ({"enum": []}, [True]),
        (NEEDS_B | {"patternProperties": {"^b": {}}}, []),
        (CLOSED | {"required": ["a"]}, []),
    ],
)
def test_a_contradiction_is_fatal_only_if_no_value_can_avoid_it(schema, fatal):
    assert [found.is_fatal for found in contradictions(schema)] == fatal
