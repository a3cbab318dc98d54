import pytest

from scenecall import InvalidOutput
from scenecall.content.schemas import find_valid_json, schema_text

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

    assert answer[slice(*find_valid_json(answer, SCHEMA))] == value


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
        find_valid_json(answer, SCHEMA)


def test_a_schemas_text_ignores_the_order_of_keywords_but_keeps_that_of_fields():
    fields = {"why": {"type": "string"}, "answer": {"type": "string"}}

    text = schema_text({"type": "object", "properties": fields})

    assert text == schema_text({"properties": fields, "type": "object"})
    assert text.index("why") < text.index("answer")
