import pytest

from scenecall import InvalidOutput
from scenecall.content.outputs import find_output
from scenecall.content.schema_types import possible_types
from scenecall.content.schemas import compile_schema, schema_text

SCHEMA = schema_text({"type": "object", "properties": {"n": {"type": "number"}}, "required": ["n"]})


@pytest.mark.parametrize(
    "around",
    [
        "\n\n %s\n",
        "```json\n%s\n```",
        "```JSON %s```",
        "Here it is: %s Anything else?",
        "See [1] and {this}: %s",
        'For example {"n": 0}, but the answer is:\n```\n%s\n```',
    ],
)
def test_the_value_is_found(around):
    value = '{"n": 1, "note": "} ] \\" {"}'
    answer = around % value

    assert answer[slice(*find_output(answer, SCHEMA)[:2])] == value


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ("Sorry, no.", "not valid JSON"),
        ('{"n": 1,}', "not valid JSON"),
        ('{"n": NaN}', "not a finite number"),
        ('{"n": 1e999}', "not a finite number"),
        ('{"items": [{"n": 1}, ', "not valid JSON"),
        ('{"n": "1"}', r"\$.n: '1' is not of type 'number'"),
        ('{"n": 1} or {"n": 2}', "more than one JSON value"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(8),
)
def test_nothing_is_repaired_or_guessed(answer, words):
    with pytest.raises(InvalidOutput, match=words):
        find_output(answer, SCHEMA)


def test_a_schemas_text_ignores_the_order_of_keywords_but_keeps_that_of_fields():
    fields = {"why": {"type": "string"}, "answer": {"type": "string"}}

    text = schema_text({"type": "object", "properties": fields})

    assert text == schema_text({"properties": fields, "type": "object"})
    assert text.index("why") < text.index("answer")


STRING, LABEL = {"type": "string"}, {"enum": ["spam", "ham"]}


@pytest.mark.parametrize(
    ("schema", "types"),
    [
        (LABEL, {"string"}),
        ({"const": 3}, {"number"}),
        ({"type": ["object"]}, {"object"}),
        ({"properties": {}}, {"object"}),
        ({"items": STRING}, {"array"}),
        ({"anyOf": [{"type": "object"}, {"type": "null"}]}, {"object", "null"}),
        ({"oneOf": [{"$ref": "#/$defs/a"}] * 2, "$defs": {"a": {"type": "object"}}}, {"object"}),
        ({"allOf": [{"$ref": "#/$defs/a"}, {}], "$defs": {"a": LABEL}}, {"string"}),
        (
            {"type": "string", "$ref": "#/$defs/a", "$defs": {"a": {"$ref": "#/$defs/a"}}},
            {"string"},
        ),
    ],
)
def test_the_types_that_an_answer_may_have(schema, types):
    assert possible_types(schema) == types


@pytest.mark.parametrize(
    ("schema", "answer", "found", "is_bare"),
    [
        (STRING, " acoustic\n", "acoustic", True),
        (STRING, '"acoustic"', '"acoustic"', False),
        (STRING, "2026", "2026", True),
        (STRING, '"Hi," she said.', '"Hi," she said.', True),
        (STRING, "[1] says so", "[1] says so", True),
        (LABEL, "```\nspam\n```", "spam", True),
        ({"type": ["string", "null"]}, "null", "null", False),
    ],
)
def test_a_string_needs_no_quotes(schema, answer, found, is_bare):
    output = find_output(answer, schema_text(schema))

    assert (answer[output.start : output.end], output.is_bare) == (found, is_bare)


@pytest.mark.parametrize(
    ("schema", "answer", "words"),
    [
        (LABEL, "eggs", "'eggs' is not one of"),
        (STRING, '{"answer": "acoustic"}', "not of type 'string'"),
        (STRING, '```json\n["acoustic"]\n```', "not of type 'string'"),
        ({"type": ["string", "object"]}, "Here: {broken}", "not valid JSON"),
        ({}, "Sorry, no.", "not valid JSON"),
    ],
)
def test_what_is_not_taken_for_a_string(schema, answer, words):
    with pytest.raises(InvalidOutput, match=words):
        find_output(answer, schema_text(schema))


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("date-time", "2026-12-28T15:00:00+08:00", "明天下午三点"),
        ("date", "2026-12-28", "明天"),
        ("time", "15:00:00", "下午三点"),
        ("duration", "PT1H30M", "一个半小时"),
        ("uri", "https://example.com/路径", "见官网"),
        ("uri-reference", "/help#refunds", "see the help page"),
        ("hostname", "api.example.com", "not a host"),
        ("email", "a@example.com", "write to a@example.com"),
        ("uuid", "00000000-0000-4000-8000-000000000000", "unknown"),
    ],
)
def test_an_answers_formats_are_checked(name, right, wrong):
    problems = compile_schema(schema_text({"format": name}))

    assert (problems(right), len(problems(wrong))) == ([], 1)


def test_an_input_keeps_the_freedom_that_it_was_released_with():
    assert compile_schema(schema_text({"format": "uri"}), for_input=True)("example.com") == []


def test_multiples_are_judged_as_they_are_written():
    problems = compile_schema(schema_text({"multipleOf": 0.01}))

    assert problems(19.99) == problems(0.07) == problems(int("9" * 400)) == []
    assert "not a multiple" in problems(19.995)[0]
