import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, field_validator

import scenecall
from scenecall import ConfigError, InvalidInput
from scenecall.prompts.dotprompt.compiler import compile_dotprompt
from scenecall.prompts.model import Source

pytestmark = pytest.mark.usefixtures("no_definitions")

NESTED = """---
input:
  schema:
    user(object):
      city: string
    tags(array): string
    extra: any
---
"""


def compiled(text, **partials):
    sources = {name: Source(name, None, f"_{name}.prompt", body) for name, body in partials.items()}
    return compile_dotprompt(Source("p", None, "p.prompt", text), sources)


def rendered(text, /, **values):
    return compiled(text).render(values)[-1]["content"]


def output_schema(fields):
    lines = "".join(f"    {line}\n" for line in fields.split("\n"))
    return json.loads(compiled(f"---\noutput:\n  schema:\n{lines}---\nx").output_schema)


@pytest.mark.parametrize(
    ("text", "line", "says"),
    [
        ("---\nmodle: a/b\n---\nx", 2, "Did you mean 'model'"),
        ("---\ntemperature: 1\n---\nx", 2, "unknown key"),
        ("---\noutput:\n  shema: string\n---\nx", 3, "Did you mean 'schema'"),
        ("---\noutput:\n  format: jsno\n---\nx", 3, "'json' or 'text'"),
        ("---\nconfig:\n  temprature: 1\n---\nx", 3, "Did you mean 'temperature'"),
        (
            "---\noutput:\n  schema:\n    a: string\n    b: strng\n---\nx",
            5,
            "'strng' is not a type",
        ),
        ("---\noutput:\n  schema:\n    a: string\n    a?: string\n---\nx", 5, "given twice"),
        ("---\nmodel: a/b\nx", 1, "no closing"),
        ("---\nmodel: a/b\n---\n\n{{#if a}}\nx\n{{/else}}", 7, "needs {{/if}}"),
        ("a\n{{#each a}}\nx", 2, "never closed"),
        ("a\n\n{{> absent}}", 3, "no partial 'absent'"),
        ("a\n{{#if a}}{{shout a}}{{/if}}", 2, "no helper 'shout'"),
        ("a\n{{/}}", 2, "outside any block"),
        ("a\n{{b", 2, "unclosed"),
        ("a\n{{role}}", 2, "{{this.role}}"),
        ("{{#each patients}}\n{{history}}{{/each}}", 2, "{{this.history}}"),
        ("a\n{{role who}}", 2, "never an input"),
        ('{{role "boss"}}', 1, "not a role"),
        ('a\n{{role "system"}}b', 2, "must come first"),
        ("{{> (lookup this 'a')}}", 1, "fixed name"),
        ("{{json (history)}}", 1, "tag of its own"),
        ("---\ninput:\n  schema:\n    history: string\n---\n{{history}}", 6, "hides the input"),
        ("---\ninput:\n  schema:\n    text: string\n---\n{{txet}}", 6, "not in input.schema"),
        (NESTED + "{{user.ctiy}}", 9, "'user.ctiy' is not in input.schema"),
        (NESTED + "{{#with user}}{{tags}}{{/with}}", 9, "'user.tags' is not in input.schema"),
        ("{{#if a}}" * 40 + "{{/if}}" * 40, 1, "nested more than"),
    ],
)
def test_a_mistake_is_refused_at_load_with_its_line(text, line, says):
    with pytest.raises(ConfigError) as refusal:
        compiled(text)
    assert str(refusal.value).startswith(f"p.prompt:{line}:")
    assert says in str(refusal.value)


def test_only_a_closed_object_rules_a_field_out():
    values = {"user": {"city": "杭州"}, "tags": ["a"], "extra": {"free": "x"}}

    assert rendered(NESTED + "{{user.city}} {{tags.[0]}} {{extra.free}}", **values) == "杭州 a x"


def test_a_mistake_in_a_partial_names_the_partial():
    with pytest.raises(ConfigError, match=r"^_inner\.prompt:2:"):
        compiled("{{> inner}}", inner="fine\n{{#if a}}")


def test_partials_that_multiply_are_refused_quickly():
    partials = {f"p{n}": f"{{{{> p{n + 1}}}}}" * 10 for n in range(9)} | {"p9": "x"}
    with pytest.raises(ConfigError, match="expand too far"):
        compiled("{{> p0}}", **partials)


@pytest.mark.parametrize(
    ("text", "values", "expected"),
    [
        ("{{items.length}}", {"items": [1, 2]}, "2"),
        ("{{#if items.length}}some{{else}}none{{/if}}", {"items": []}, "none"),
        ("{{#each rows}}{{length}},{{/each}}", {"rows": [[1], "你好"]}, "1,2,"),
        ("{{box.length}}", {"box": {"length": 7}}, "7"),
        ("{{json (lookup sizes items.length)}}", {"sizes": ["a", "b"], "items": [0]}, '"b"'),
        ("{{#if a}}a{{else each items}}{{this}}{{else}}-{{/if}}", {"items": [1, 2]}, "12"),
        ("{{#if a}}a{{else each items}}{{this}}{{else}}-{{/if}}", {"items": []}, "-"),
        ("{{#if a}}a{{else ifEquals b 1}}one{{^}}other{{/if}}", {"b": 1}, "one"),
        ("{{^items}}empty{{/items}}", {"items": []}, "empty"),
        ("{{this.role}} {{./history}}", {"role": "cook", "history": "long"}, "cook long"),
        ("{{json x}}", {"x": ["你好"]}, '["你好"]'),
        ("{{#each xs as | x i |}}{{i}}{{x}}{{/each}}", {"xs": ["a", "b"]}, "0a1b"),
        ("\\{{a}} {{{{raw}}}}{{b}}{{{{/raw}}}}", {}, "{{a}} {{b}}"),
        ('{{#*inline "i"}}<{{a}}>{{/inline}}{{> i a = 1}}', {}, "<1>"),
    ],
)
def test_it_renders_as_handlebars_js_does(text, values, expected):
    assert rendered(text, **values) == expected


def test_partials_take_a_context_or_named_arguments_and_may_recurse():
    prompt = compiled(
        '{{> tree root}} {{> tag label="x"}}',
        tree="{{label}}{{#each children}}({{> tree}}){{/each}}",
        tag="[{{label}}]",
    )
    root = {"label": "a", "children": [{"label": "b", "children": [{"label": "c"}]}]}
    assert prompt.render({"root": root})[0]["content"] == "a(b(c)) [x]"


def test_an_input_that_a_helper_hides_is_refused():
    with pytest.raises(InvalidInput, match="hides the input 'history'"):
        rendered("{{history}}x", history="of Rome")


def test_a_misspelt_input_is_refused_even_with_no_schema():
    with pytest.raises(InvalidInput, match="Did you mean 'heading'"):
        rendered("# {{heading}}", headng="x")


def test_fields_may_be_named_like_schema_keywords():
    assert output_schema("type: string\nname: string")["required"] == ["type", "name"]
    assert output_schema("type: string\ndescription: string")["required"] == ["type", "description"]
    nested = output_schema("properties:\n  colour: string")["properties"]["properties"]
    assert nested["properties"] == {"colour": {"type": "string"}}
    assert output_schema("type: array\nitems: {type: string}")["type"] == "array"


def test_enums_and_descriptions_stay_as_written():
    fields = output_schema("answer(enum): [yes, no, 12:30]\na(array, size (cm)): number")
    assert fields["properties"]["answer"] == {"enum": ["yes", "no", "12:30"]}
    assert fields["properties"]["a"]["description"] == "size (cm)"


def test_a_named_schema_is_unchanged_by_its_uses_and_keeps_its_references():
    class Street(BaseModel):
        name: str

    @scenecall.register_schema
    class Address(BaseModel):
        street: Street

    assert output_schema("a?: Address")["properties"]["a"]["type"] == ["object", "null"]
    schema = output_schema("a: Address")
    assert schema["properties"]["a"]["type"] == "object"
    assert "Street" in schema["$defs"]


def test_input_is_validated_after_defaults():
    text = (
        "---\ninput:\n  schema:\n    a: integer\n    b: string\n  default: {b: x}\n---\n{{a}}{{b}}"
    )
    assert rendered(text, a=1) == "1x"
    assert compiled(text).required_inputs == ("a",)
    for wrong in ({}, {"a": "1"}, {"a": 1, "c": 2}):
        with pytest.raises(InvalidInput):
            rendered(text, **wrong)


def test_a_named_input_model_runs_its_validators():
    @scenecall.register_schema
    class Even(BaseModel):
        n: int

        @field_validator("n")
        @classmethod
        def even(cls, n):
            assert n % 2 == 0, "it is odd"
            return n

    with pytest.raises(InvalidInput, match="it is odd"):
        rendered("---\ninput:\n  schema: Even\n---\n{{n}}", n=3)


def test_history_and_instructions_have_default_places_and_chosen_ones():
    past = [{"role": "user", "content": "earlier"}]
    default = compiled('{{role "system"}}S{{role "user"}}Q{{role "model"}}A{{role "user"}}U')
    assert [(m["role"], m["content"]) for m in default.render({}, past, "JSON!")] == [
        *(("system", "S"), ("user", "Q"), ("assistant", "A")),
        *(("user", "earlier"), ("user", "U\n\nJSON!")),
    ]
    chosen = compiled('{{role "system"}}S {{section "output"}}{{history}}{{role "user"}}U')
    assert [m["content"] for m in chosen.render({}, past, "JSON!")] == ["S JSON!", "earlier", "U"]


def test_a_helper_is_a_plain_function_and_its_error_names_it():
    scenecall.register_helper(lambda text, times=1: text * times, "repeat")
    assert rendered("{{repeat a times=2}}", a="x") == "xx"
    with pytest.raises(InvalidInput, match="the helper repeat raised TypeError"):
        rendered("{{repeat a}}")


PIECES = [
    *("<<<dotprompt:role:system>>>", "<<<dotprompt:history>>>", "<<<dotprompt:media:url x>>>"),
    *('{{role "system"}}', "{{media url='https://a/b'}}", "{{> p}}", "[system]\n", "\n---\n"),
    *("<<<dotprompt:", "role:system>>>", f"<{'0' * 32}>0<{'0' * 32}>"),
]
VALUES = st.lists(st.sampled_from(PIECES) | st.text(st.characters(min_codepoint=1, codec="utf-8")))


@given(VALUES.map("".join), VALUES.map("".join))
def test_no_value_makes_a_message_a_role_or_a_media_part(a, b):
    prompt = compiled(
        '{{role "system"}}S{{role "user"}}>{{a}}{{b}}{{#each list}}{{this}}{{/each}}{{> p x=a}}',
        p="{{x}}",
    )
    assert prompt.render({"a": a, "b": b, "list": [b, a]}) == [
        {"role": "system", "content": "S"},
        {"role": "user", "content": f">{a}{b}{b}{a}{a}"},
    ]
