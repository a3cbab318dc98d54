import itertools

import pytest

import scenecall
from tests.unit.test_dotprompt import compiled

pytestmark = pytest.mark.usefixtures("no_definitions")

ALLOW = "---\nscenecall.system_variables: [style, user_id, profile]\n---\n"


def system(text, front="", **partials):
    return compiled(f'{front}{{{{role "system"}}}}{text}{{{{role "user"}}}}{{{{q}}}}', **partials)


@pytest.mark.parametrize(
    ("text", "partials", "culprit"),
    [
        ("{{a}}", {}, "{{a}}"),
        ("{{json this}}", {}, "{{this}}"),
        ("{{@auth.email}}", {}, "{{@auth.email}}"),
        ("{{#if a}}x{{/if}}", {}, "{{a}}"),
        ("x{{#if a}} {{/if}}y", {}, "{{a}}"),
        ('{{#ifEquals a "rare"}}x{{/ifEquals}}', {}, "{{a}}"),
        ("{{#if true}}{{else}}{{#each a}}x{{/each}}{{/if}}", {}, "{{a}}"),
        ('x{{#if a}}{{role "user"}}{{/if}}y', {}, "{{a}}"),
        ("{{#with 1}}{{../a.b}}{{/with}}", {}, "{{a.b}}"),
        ("{{#with 1}}{{@root.a}}{{/with}}", {}, "{{a}}"),
        ("{{a.length}}", {}, "{{a}}"),
        ("{{> p}}", {"p": "{{> q}}", "q": "{{a}}"}, "{{a}}"),
        ("{{> p x=a}}", {"p": "{{x}}"}, "{{a}}"),
        ("{{> p a}}", {"p": "{{b}}"}, "{{a.b}}"),
        ("{{#> p}}{{a}}{{/p}}", {"p": "{{> @partial-block}}"}, "{{a}}"),
        ("{{> p}}", {"p": "今天是2026年12月25日"}, "2026年12月25日"),
        ('{{> p day="2026-12-25"}}', {"p": "{{day}}"}, "2026-12-25"),
    ],
)
def test_what_can_move_the_system_section_is_found(text, partials, culprit):
    assert [finding.text for finding in system(text, **partials).findings] == [culprit]


@pytest.mark.parametrize(
    ("text", "partials"),
    [
        ('{{> p tone="kind"}}', {"p": '{{#ifEquals tone "kind"}}Be {{tone}}.{{/ifEquals}}'}),
        ("{{! written 2026-12-25 }}x", {}),
        ('x{{json "y"}}{{section "output"}}', {}),
        ('x\n{{#each shots}}{{role "user"}}{{a}}{{role "model"}}{{b}}{{/each}}\n', {}),
    ],
)
def test_a_constant_section_passes_and_has_the_same_bytes_for_any_input(text, partials):
    prompt = system(text, **partials)
    inputs = ({"q": "1"}, {"q": "2", "tone": "rude", "shots": [{"a": "x", "b": "y"}]})
    renderings = [prompt.template.render(values, {}, "") for values in inputs]
    assert prompt.findings == ()
    assert [r.opening[0]["content"] for r in renderings] == [prompt.system] * 2
    assert [list(r.findings) for r in renderings] == [[], []]


def test_a_finding_gives_the_file_and_line_where_the_text_is():
    (finding,) = system("\n{{> p}}\n", p="one\ntwo\n{{user_name}}").findings
    assert (finding.file, finding.line, finding.kind) == ("_p.prompt", 3, "volatile placeholder")


def test_a_variable_can_be_allowed_unless_its_name_is_volatile():
    assert system("{{#if style}}{{style}}{{/if}}", ALLOW).findings == ()
    assert system("{{user_id}}", ALLOW).findings[0].kind == "volatile placeholder"
    assert system("{{profile.nickname}}", ALLOW).findings[0].kind == "volatile placeholder"


def test_an_allowed_variables_value_is_scanned():
    template = system("Write like {{style}}.", ALLOW).template
    assert not template.render({"style": "a pirate"}, {}, "").findings
    (finding,) = template.render({"style": "it is 14:32 now"}, {}, "").findings
    assert finding.text == "14:32"


def test_a_helper_must_be_pure_and_is_caught_if_it_is_not():
    counter = itertools.count()
    scenecall.register_helper(lambda: next(counter), "tick")
    assert [finding.kind for finding in system("{{tick}}").findings] == ["helper"]

    scenecall.register_helper(lambda: next(counter), "tick", pure=True)
    prompt = system("{{tick}}")
    assert prompt.findings == ()
    assert [f.kind for f in prompt.template.render({}, {}, "").findings] == ["changed text"]
