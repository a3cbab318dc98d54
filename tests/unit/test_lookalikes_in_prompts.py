"""Full-width and invisible characters in a prompt's own syntax."""

import pytest

from scenecall import ConfigError, InvalidInput
from tests.unit.test_dotprompt import compiled as dotprompt
from tests.unit.test_plain_prompts import compiled as plain

pytestmark = pytest.mark.usefixtures("no_definitions")

TEXT = "---\ninput:\n  schema:\n    text: string\n---\n"


@pytest.mark.parametrize(
    ("typed", "code"),
    [
        ("｛text｝", "'｛' (U+FF5B"),
        ("{text｝", "'｝' (U+FF5D"),
        ("｛｛text｝｝", "U+FF5B"),
        ("{\u200btext}", "U+200B"),
        ("{text\u00a0}", "U+00A0"),
        ("{ｔext}", "U+FF54"),
    ],
)
def test_a_mistyped_plain_placeholder_is_named_and_its_input_is_not_paid_for(typed, code):
    prompt = plain(f"[system]\n你好。\n[user]\n正文：{typed}")

    (mistake,) = prompt.mistakes
    assert mistake.startswith("v1.txt:4:") and code in mistake and "{text}" in mistake
    with pytest.raises(InvalidInput, match=r"would leave out the input 'text'.*U\+"):
        prompt.render({"text": "x"})


def test_a_name_whose_accent_is_stored_apart_is_named():
    prompt = plain("[user]\n{cafe\u0301}")
    with pytest.raises(InvalidInput, match=r"U\+0301"):
        prompt.render({"café": "x"})


def test_full_width_braces_that_are_meant_are_sent_as_they_are():
    prompt = plain("[system]\n格式：｛标题｝（选填）\n[user]\n“请”看｛这里｝、｛1，2｝：{text}")

    assert prompt.mistakes == ()
    assert prompt.render({"text": "x"})[1]["content"] == "“请”看｛这里｝、｛1，2｝：x"
    with pytest.raises(InvalidInput, match="leave out the input '这里'"):
        prompt.render({"text": "x", "这里": "y"})


@pytest.mark.parametrize(
    ("text", "line", "code"),
    [
        ("[system]\na\n［user］\n{text}", 3, "FF3B"),
        ("[system]\na\n【user】\n{text}", 3, "3010"),
        ("[system]\na\n\u200b[user]\n{text}", 3, "200B"),
        ("［system］\na\n[user]\n{text}", 1, "FF3B"),
        ("＃ 注释\n[user]\n{text}", 1, "FF03"),
    ],
)
def test_a_mistyped_header_is_named(text, line, code):
    with pytest.raises(ConfigError, match=rf"^v1\.txt:{line}: .*U\+{code}"):
        plain(text)


@pytest.mark.parametrize("front", ["", TEXT])
@pytest.mark.parametrize(
    ("typed", "code"),
    [
        ("｛｛text｝｝", "U+FF5B"),
        ("{｛text｝}", "U+FF5B"),
        ("｛{text}}", "U+FF5B"),
        ("{\u200b{text}}", "U+200B"),
        ("｛text｝", "U+FF5B"),
        ("｛｛json text｝｝", "U+FF5B"),
    ],
)
def test_a_mistyped_tag_is_named_and_its_input_is_not_paid_for(front, typed, code):
    prompt = dotprompt(f"{front}正文：\n{typed}")

    (mistake,) = prompt.mistakes
    assert mistake.startswith(f"p.prompt:{front.count(chr(10)) + 2}:") and code in mistake
    assert prompt.loses_its_input
    with pytest.raises(InvalidInput, match="would leave out the input 'text'"):
        prompt.render({"text": "x"})


@pytest.mark.parametrize(
    ("text", "values", "code"),
    [
        ("{{a}}{{text\u200b}}", {"text": "x"}, "200B"),
        ("{{a}}{{user．name}}", {"user": {"name": "x"}}, "FF0E"),
        ("{{#each xs}}{{n}}｛｛name｝｝{{/each}}", {"xs": [{"name": "x"}]}, "FF5B"),
        ("{{#each xs}}｛｛this｝｝{{/each}}", {"xs": ["x"]}, "FF5B"),
        ("｛｛> body｝｝", {"text": "x"}, "FF5B"),
        ("{{a}}{{> body}}", {"text": "x"}, "FF5B"),
    ],
)
def test_an_input_is_not_lost_in_a_path_a_loop_or_a_partial(text, values, code):
    with pytest.raises(InvalidInput, match=rf"would leave out .*U\+{code}"):
        dotprompt(text, body="｛｛text｝｝").render(values)


def test_the_plain_formats_placeholder_in_a_dotprompt_file_is_named():
    assert "reads an input as {{text}}" in dotprompt(TEXT + "{text}").mistakes[0]


@pytest.mark.parametrize(
    ("text", "place", "code"),
    [
        ("a\n{{text｝｝", "p.prompt:2", "FF5D"),
        ("{{role “system”}}a", "p.prompt:1", "201C"),
        ("{{＃if a}}\n{{/if}}", "p.prompt:1", "FF03"),
        ("{{#if a}}\n｛｛/if｝｝", "p.prompt:2", "FF5B"),
        ("{{> body}}", "_body.prompt:2", "FF0F"),
        (TEXT + "{{text\u200b}}", "p.prompt:6", "200B"),
        ("---\nmodel: a/b\n－－－\nx", "p.prompt:3", "FF0D"),
        ('---\u00a0\nmodel: a/b\n---\n{{role "system"}}x', "p.prompt:1", "00A0"),
    ],
)
def test_a_file_that_fails_to_load_names_the_character(text, place, code):
    with pytest.raises(ConfigError, match=rf"{place}: .*U\+{code}"):
        dotprompt(text, body="{{#if a}}\n{{／if}}")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("{{#ifEquals tone “正式”}}a{{/ifEquals}}", "U+201C"),
        ('｛｛role "system"｝｝a{{role "user"}}{{text}}', "U+FF5B"),
        ("—\nmodel: a/b\n—\n{{text}}", "U+2014"),
    ],
)
def test_a_file_that_loads_as_something_else_is_a_mistake(text, code):
    assert code in dotprompt(text).mistakes[0]


@pytest.mark.parametrize(
    "text",
    [
        "请总结（不超过三句）：“{{text}}”，谢谢！【注意】｛这是括号｝、｛1，2｝。",
        '{{#ifEquals tone "正式，礼貌"}}{{金额（元）}}{{/ifEquals}} {{\u3000text\u00a0}}',
        "{{! 说明：｛不发送｝ }}{{!-- ｛｛text｝｝ --}}{{text}} 👨\u200d💻",
        '{{text}} 示例：｛｛"a"：1｝｝，{"b": {"c": "甲，乙"}}，{title}',
        "——\n{{text}}",
    ],
)
def test_prose_is_left_alone(text):
    prompt = dotprompt(text)
    assert (prompt.mistakes, prompt.notes) == ((), ())


def test_a_partial_with_no_final_line_break_is_noted_only_where_it_joins_two_lines():
    joined = dotprompt("{{> rules}}\nNext {{a}}", rules="Be kind.")
    assert joined.render({"a": "x"})[0]["content"] == "Be kind.Next x"
    assert "p.prompt:1: the partial 'rules' has no final line break" in joined.notes[0]
    assert dotprompt("{{> rules}}\nNext {{a}}", rules="Be kind.\n").notes == ()
    assert dotprompt("{{> rules}} Next\n{{a}}", rules="Be kind.").notes == ()
