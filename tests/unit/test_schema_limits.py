"""Schemas, patterns and templates that would run for hours end with a verdict."""

import json
import random
import re

import jsonschema
import pytest
from referencing import Registry

from scenecall import InvalidInput, InvalidOutput
from scenecall.content import patterns, tools
from scenecall.content.outputs import find_output
from scenecall.content.schemas import compile_schema, schema_text
from scenecall.operations.evaluation.golden import Expectation
from scenecall.prompts import prefix
from scenecall.prompts.dotprompt.compiler import compile_dotprompt
from scenecall.prompts.model import Source

WORDS = "^([A-Za-z0-9]+ ?)*$"
SENTENCE = "The quick brown fox jumps over the lazy dog and then runs far away."
DRAFT_2019 = "https://json-schema.org/draft/2019-09/schema"
DRAFTS = [
    "https://json-schema.org/draft/2020-12/schema",
    DRAFT_2019,
    "http://json-schema.org/draft-07/schema#",
    "http://json-schema.org/draft-04/schema#",
]


def is_valid(schema, value):
    return not compile_schema(schema_text(schema))(value)


def bomb(levels=40):
    either = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(levels)}
    return {"$defs": either | {f"d{levels}": {"type": "string"}}, "$ref": "#/$defs/d0"}


def prompt(text):
    return compile_dotprompt(Source("p", None, "p.prompt", text), {})


@pytest.mark.parametrize("pattern", [WORDS, r"^(\w|[a-z]| )+$"])
def test_a_backtracking_pattern_gives_the_right_verdict(pattern):
    assert is_valid({"pattern": pattern}, SENTENCE[:-1])
    assert "does not match" in compile_schema(schema_text({"pattern": pattern}))(SENTENCE)[0]
    assert is_valid({"pattern": rf"{pattern}|\.$"}, SENTENCE)


@pytest.mark.parametrize(
    "schema",
    [
        {"patternProperties": {WORDS: True}, "additionalProperties": False},
        {"patternProperties": {WORDS: True}, "unevaluatedProperties": False},
        {"$schema": DRAFT_2019, "patternProperties": {WORDS: {}}, "unevaluatedProperties": False},
        {"propertyNames": {"$schema": DRAFT_2019, "pattern": WORDS}},
    ],
)
def test_every_keyword_that_takes_a_pattern_is_safe(schema):
    assert is_valid(schema, {SENTENCE[:-1]: 1}) and not is_valid(schema, {SENTENCE: 1})


def test_a_pattern_that_no_engine_can_finish_is_named():
    schema = schema_text({"pattern": "^(?=a)(a|aa)+$"})
    with pytest.raises(InvalidOutput, match=r"too long, in matching the pattern '\^\(\?=a"):
        find_output(json.dumps("a" * 80 + "!"), schema)


def test_an_answers_candidates_share_one_limit():
    answer = "".join(f"```{n}``` [{n}] " for n in range(50))
    with pytest.raises(InvalidOutput, match=r"limit of 1\.1 s"):
        find_output(answer, schema_text(bomb(11)))


def test_tool_calls_share_one_limit():
    offered = tools.tools_text([{"name": "t", "parameters": bomb()}])
    found = tools.problems_with([{"name": "t", "arguments": "{}"}] * 1000, offered)
    assert all("limit of 1.2 s" in problem for problem in found)


def test_a_long_list_of_objects_is_checked_for_duplicates():
    schema, items = schema_text({"uniqueItems": True}), [{"n": n} for n in range(20_000)]
    assert find_output(json.dumps(items), schema)
    with pytest.raises(InvalidOutput, match="non-unique"):
        find_output(json.dumps([*items, {"n": 19_999.0}]), schema)


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ({"anyOf": [{}] * 20_000}, "20,001 parts; the limit is 20,000"),
        ({"pattern": "((a{1000}){1000}){1000}"}, "repeats written out"),
        ({"pattern": "(" * 30 + "ab" + ")+" * 30}, "repeats written out"),
        ({"pattern": "()" * 5000}, "repeats written out"),
        ({"patternProperties": {"a" * 5000: {}}}, "over 500 characters in a row"),
        ({"pattern": r"\p{Nonsense}"}, "unknown property"),
        ({"required": ["a"], "$ref": "#/required"}, "does not lead to a part"),
        ({"$ref": "other.json"}, "does not lead to a part"),
    ],
    ids=range(8),
)
def test_a_schema_is_refused_with_its_cause(schema, words):
    with pytest.raises(ValueError, match=words):
        compile_schema(schema_text(schema))


@pytest.mark.parametrize(
    "schema",
    [
        {"pattern": "a{30000}"},
        {"title": "t", "$ref": "#/title"},
        {"anyOf": [True] * 20_001},
    ],
)
def test_limits_on_tool_schemas_are_left_for_the_worker(schema):
    offered = [{"name": "t", "parameters": schema}]
    assert tools.tools_text(offered)
    with pytest.raises(InvalidInput):
        tools.tools_text(offered, check_large_schemas=True)


@pytest.mark.parametrize("schema", [{"pattern": "("}, {"$ref": "#/gone"}, {"type": "word"}])
def test_a_malformed_tool_schema_is_refused_at_once(schema):
    with pytest.raises(InvalidInput):
        tools.tools_text([{"name": "t", "parameters": schema}])


def test_large_tool_schemas_are_left_for_the_worker():
    large = [{"name": "t", "parameters": {"anyOf": [{"type": 5}] * 400}}]
    assert tools.tools_text(large)
    with pytest.raises(InvalidInput, match="anyOf"):
        tools.tools_text(large, check_large_schemas=True)


def test_a_validator_that_raises_gives_a_verdict():
    offered = tools.tools_text([{"name": "t", "parameters": {"allOf": [{"$ref": "#"}]}}])
    assert "raised" in tools.problems_with([{"name": "t", "arguments": "{}"}], offered)[0]


@pytest.mark.parametrize(
    ("schema", "right", "wrong"),
    [
        ({"pattern": r"^[\p{L} ]+$"}, ["José 张"], ["R2"]),
        ({"pattern": r"^\p{Han}+$"}, ["张三"], ["Zhang"]),
        (
            {"format": "date-time"},
            [
                "2026-03-01T15:00:00",
                "2026-03-01 15:00+08:00",
                "2016-12-31t23:59:60.5z",
                "2026-03-01",
            ],
            ["明天下午三点", "2026-02-30T15:00:00Z", "2026-02-30", "2026-03-01T15:00 or so"],
        ),
    ],
)
def test_unicode_classes_and_date_times(schema, right, wrong):
    assert [value for value in [*right, *wrong] if is_valid(schema, value)] == right


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_patterns_mean_what_they_do_in_re():
    atoms = r"a 中 \w \W \d \s \S . ^ $ [\w-] [^\s,] [^\W\d] []a] [[:alpha:]] {d} {} \b \B"
    structure = "( ( ) ) (?: (?= (?<! (?i) | * + ? +? {2} {,2} {1,} [ ]"
    pieces = [*atoms.split(), *structure.split()]
    rng, compared = random.Random(1), 0
    for _ in range(2000):
        pattern = "".join(rng.choices(pieces, k=rng.randint(1, 5)))
        try:
            expected = re.compile(pattern)
        except re.error:
            continue
        for _ in range(10):
            text = "".join(rng.choices([*"aA中３1 _-,]:\n\x1c", "{d}"], k=rng.randint(1, 4)))
            assert patterns.search(pattern, text) == bool(expected.search(text)), (pattern, text)
            compared += 1
    assert compared > 5000 and patterns.search(r"^\w[\w]$", "①²")


def random_value(rng, depth=2):
    kind = rng.randrange(4) if depth else 0
    if kind == 2:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    if kind == 3:
        return {key: random_value(rng, depth - 1) for key in rng.sample("ab中1", rng.randrange(4))}
    return rng.choice([None, True, False, 0, 1, 1.0, 2.5, "", "a", "中文", "３", "2026-01-31"])


def random_schema(rng, depth=2):
    simple = {
        "type": rng.choice(["object", "array", "string", "integer", ["null", "number"]]),
        "pattern": rng.choice([r"^\w+$", r"\d", r"\b中"]),
        "format": rng.choice(["date", "email", "regex"]),
        "enum": [random_value(rng, 1)],
        "uniqueItems": True,
        "minimum": 1,
        "required": ["a"],
        "additionalProperties": False,
        "unevaluatedProperties": False,
        "unevaluatedItems": False,
    }
    schema = dict(rng.sample(sorted(simple.items()), rng.randrange(3)))
    for _ in range(rng.randrange(3) if depth else 0):
        one, other = random_schema(rng, depth - 1), random_schema(rng, depth - 1)
        nested = [(name, [one, other]) for name in ("anyOf", "oneOf", "allOf", "prefixItems")]
        nested += [(name, one) for name in ("items", "not", "contains", "if", "then")]
        nested += [("properties", {"a": one, "b": {"$ref": "#"}})]
        nested += [("patternProperties", {r"^\w$": one, r"\d": other})]
        schema.update([rng.choice(nested)])
    return schema


@pytest.mark.parametrize("draft", DRAFTS)
def test_verdicts_are_those_of_the_jsonschema_package(draft):
    rng, verdicts = random.Random(draft), []
    for _ in range(100):
        schema = {"$schema": draft, **random_schema(rng)}
        cls = jsonschema.validators.validator_for(schema)
        stock = cls(schema, registry=Registry(), format_checker=cls.FORMAT_CHECKER)
        for value in (random_value(rng) for _ in range(15)):
            verdicts.append(stock.is_valid(value))
            assert is_valid(schema, value) == verdicts[-1], (schema, value)
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.8


def test_a_golden_sets_pattern_is_safe():
    expectation = Expectation(regex=[WORDS])
    assert list(expectation._pattern_failures(SENTENCE)) == [f"does not match /{WORDS}/"]


def test_an_input_schemas_pattern_is_safe():
    schema = {"type": "object", "properties": {"text": {"type": "string", "pattern": WORDS}}}
    checked = prompt(f"---\ninput:\n  schema: {json.dumps(schema)}\n---\n{{{{text}}}}")
    assert checked.render({"text": SENTENCE[:-1]})
    with pytest.raises(InvalidInput, match="does not match"):
        checked.render({"text": SENTENCE})


def test_a_template_cannot_fill_the_memory():
    repeating = prompt("{{#each rows}}{{@root.text}}{{/each}}")
    assert len(repeating.render({"rows": [0] * 8, "text": "x" * 10**6})[0]["content"]) == 8 * 10**6
    with pytest.raises(InvalidInput, match="over 8,000,000 characters"):
        repeating.render({"rows": [0] * 1000, "text": "x" * 10**6})


def test_the_prefix_check_finds_the_same_wherever_a_long_line_is_cut():
    for padding in range(470, 570, 3):
        line = " " * padding + "2026-03-01T15:00:00Z " + "7" * 31 + " " + "a" * 70
        assert [f.text for f in prefix.scan(line, "f")] == ["2026-03-01T15:00:00Z", "a" * 70]
