"""The fields that a template reads, against those that its input schema declares."""

import pytest
from pydantic import BaseModel, ConfigDict

import scenecall
from scenecall import InvalidInput
from tests.unit.test_dotprompt import compiled

pytestmark = pytest.mark.usefixtures("no_definitions")

ORDERS = """---
input:
  schema:
    currency?: string
    tags?(array): string
    orders?(array):
      price?: number
      buyer?(object):
        city: string
      lines?(array):
        名称: string
---
"""


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("{{#each orders}}{{prcie}}{{/each}}", "'orders[].prcie' is not in input.schema"),
        ("{{#each orders}}{{#if price}}{{this.prcie}}{{/if}}{{/each}}", "mean 'price'"),
        ("{{#each orders as |o i|}}{{i}}{{o.prce}}{{/each}}", "mean 'price'"),
        ("{{#each orders}}{{#with buyer}}{{cty}}{{/with}}{{/each}}", "mean 'city'"),
        ("{{#each orders}}{{#with buyer as |b|}}{{b.cty}}{{/with}}{{/each}}", "mean 'city'"),
        ("{{#each orders}}{{#each lines}}{{名成}}{{/each}}{{/each}}", "mean '名称'"),
        ("{{#each orders}}{{#each lines}}{{../prce}}{{/each}}{{/each}}", "mean 'price'"),
        ("{{#each orders}}{{> row}}{{/each}}", "_row.prompt:1: 'orders[].prce'"),
        ("{{#each orders}}{{> cell x=buyer}}{{/each}}", "_cell.prompt:1: 'orders[].buyer.cty'"),
        ("{{#orders}}{{prce}}{{/orders}}", "mean 'price'"),
        ("{{orders.[0].prce}}", "mean 'price'"),
        ("{{#each orders}}{{currency}}{{/each}}", "write @root.currency"),
        ("{{#each tags}}{{label}}{{/each}}", "Write {{this}}"),
    ],
)
def test_a_misspelt_field_in_a_loop_is_a_mistake_and_the_prompt_still_loads(text, says):
    (mistake,) = compiled(ORDERS + text, row="{{prce}}", cell="{{x.cty}}").mistakes
    assert says in mistake


def test_right_fields_get_no_remark():
    prompt = compiled(
        ORDERS + "{{#each orders as |o i|}}{{@index}}{{i}}{{o.price}}{{../currency}}{{buyer.city}}"
        '{{lines.length}}{{#each lines}}{{名称}}{{@root.currency}}{{> p label="x"}}{{/each}}'
        "{{else}}{{currency}}{{/each}}{{#each tags}}{{this}}{{length}}{{/each}}"
        "{{#currency}}{{tags}}{{/currency}}",
        p="{{label}}{{名称}}",
    )
    assert (prompt.mistakes, prompt.notes) == ((), ())


def test_a_variable_that_the_schema_leaves_out_is_noted_and_used():
    prompt = compiled(ORDERS + "{{tone}} {{#each orders}}{{price}}{{colour}}{{/each}}")

    assert prompt.mistakes == ()
    assert [note.split("'")[1] for note in prompt.notes] == ["tone", "orders[].colour"]
    values = {"tone": "kind", "orders": [{"price": 1, "colour": "red"}]}
    assert prompt.render(values)[0]["content"] == "kind 1red"
    for wrong in ({"other": 1}, {"orders": [{"other": 1}]}, {"orders": [{"price": "1"}]}):
        with pytest.raises(InvalidInput):
            prompt.render(values | wrong)


def test_a_registered_models_fields_are_followed_and_it_takes_a_left_out_variable():
    class Line(BaseModel):
        title: str

    @scenecall.register_schema
    class Order(BaseModel):
        model_config = ConfigDict(extra="forbid")
        lines: list[Line] | None = None

    prompt = compiled(
        "---\ninput:\n  schema: Order\n---\n{{tone}}{{#each lines}}{{titel}}{{/each}}"
    )
    assert "mean 'title'" in prompt.mistakes[0]
    assert prompt.render({"tone": "kind"})[0]["content"] == "kind"


def test_a_default_that_the_schema_leaves_out_is_used_and_a_wrong_one_is_a_mistake():
    front = "---\ninput:\n  schema:\n    n: integer\n  default: {%s}\n---\n{{n}}{{tone}}"
    assert compiled(front % "tone: kind").render({"n": 1})[0]["content"] == "1kind"
    assert "input.default: $.n: 'x' is not of type" in compiled(front % "n: x").mistakes[0]
