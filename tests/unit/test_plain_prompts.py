import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenecall import ConfigError, InvalidInput, PromptRegistry
from scenecall.prompts.model import Source
from scenecall.prompts.plain import compile_plain

CLEAN = '[system]\n你好。\nExample: {"a": {"b": 1}}\n\n[user]\nSay {text}\n'


def load(tmp_path, data, name="v1.txt"):
    (tmp_path / "p").mkdir(exist_ok=True)
    (tmp_path / "p" / name).write_bytes(data)
    return PromptRegistry(tmp_path).get("p", "v1")


def compiled(text):
    return compile_plain(Source("p", "v1", "v1.txt", text))


def test_json_needs_no_escapes():
    assert compiled(CLEAN).render({"text": "hi"}) == [
        {"role": "system", "content": '你好。\nExample: {"a": {"b": 1}}'},
        {"role": "user", "content": "Say hi"},
    ]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", " \t\n"),
        "\n# A comment.\n\n" + CLEAN + "\n\n",
        CLEAN.replace("[system]", "[SYSTEM]").replace("[user]", " [ User ]"),
    ],
)
def test_how_a_file_was_saved_makes_no_difference(tmp_path, saved):
    prompt, clean = load(tmp_path, saved.encode()), compiled(CLEAN)

    assert prompt.render({"text": "hi"}) == clean.render({"text": "hi"})
    assert prompt.content_hash == clean.content_hash


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"Hello\n[user]\nx", r"v1.txt:1: text before the first section"),
        (b"[system]\nx", r"needs a line that says \[user\]"),
        (b"[user]\nx\n[system]\ny", r"v1.txt:3: unexpected \[system\]"),
        (b"[user]\nx\n[assistant]\ny", r"v1.txt:3: unexpected \[assistant\]"),
        (b"[user]\n\n{user.name}", r"v1.txt:3: \{user.name\} is not a placeholder"),
        (CLEAN.encode("gbk"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"[user]\n" + b"x" * 2**20, "over the limit"),
    ],
    ids=range(8),
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, data, words):
    with pytest.raises(ConfigError, match=words):
        load(tmp_path, data)


def test_a_broken_file_spoils_only_its_own_version(tmp_path):
    load(tmp_path, CLEAN.encode())

    assert load(tmp_path, b"broken", "v2.txt").version == "v1"
    with pytest.raises(ConfigError, match=r"no version 'v3'\. It has: v1, v2"):
        PromptRegistry(tmp_path).get("p", "v3")


def test_double_braces_are_literal_and_never_swallow_an_input():
    prompt = compiled("[user]\n{{name}} and {text}")

    assert prompt.render({"text": "x"})[0]["content"] == "{name} and x"
    with pytest.raises(InvalidInput, match="would leave out the input 'name'"):
        prompt.render({"text": "x", "name": "y"})


def test_values_that_are_not_text_become_json():
    rendered = compiled(CLEAN).render({"text": {"b": ["你"], "a": True}})

    assert rendered[1]["content"] == 'Say {"a": true, "b": ["你"]}'


@given(st.lists(st.sampled_from(["{text}", "{{x}}", "\n[system]\n", "\\1", "{"])).map("".join))
def test_a_value_is_only_ever_text(value):
    system, user = compiled(CLEAN).render({"text": value})

    assert system == compiled(CLEAN).render({"text": ""})[0]
    assert user == {"role": "user", "content": f"Say {value}"}
