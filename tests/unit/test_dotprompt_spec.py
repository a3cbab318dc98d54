"""Dotprompt's own specification, run through our compiler and renderer."""

from pathlib import Path

import pytest
from ruamel.yaml import YAML

from scenecall.prompts.dotprompt.compiler import compile_dotprompt
from scenecall.prompts.dotprompt.render import Media, SectionMark
from scenecall.prompts.model import Source

SPEC = Path(__file__).parents[3] / "shared" / "dotprompt-spec"
CASES = [
    pytest.param(suite, case, id=f"{file.stem}-{suite['name']}-{number}")
    for file in sorted(SPEC.rglob("*.yaml"))
    for suite in YAML(typ="safe").load(file)
    for number, case in enumerate(suite["tests"])
]

pytestmark = pytest.mark.skipif(not SPEC.is_dir(), reason="the specification is not beside us")


def as_specified(turn):
    def part(piece):
        if isinstance(piece, SectionMark):
            return {"metadata": {"pending": True, "purpose": piece.name}}
        if isinstance(piece, Media):
            kind = {"contentType": piece.content_type} if piece.content_type else {}
            return {"media": {"url": piece.url, **kind}}
        return {"text": piece}

    return {"role": turn.role, "content": [part(piece) for piece in turn.parts]}


def test_the_whole_specification_is_here():
    assert len(CASES) == 117


@pytest.mark.parametrize(("suite", "case"), CASES)
def test_case(suite, case):
    texts = suite.get("partials", {}) | suite.get("resolverPartials", {})
    partials = {name: Source(name, None, name, text) for name, text in texts.items()}
    source = Source("spec", None, "spec.prompt", suite["template"])
    template = compile_dotprompt(source, partials, suite.get("schemas", {}).get).template
    data = suite.get("data", {}) | case.get("data", {})
    # The specification passes these defaults beside the file; here they only come from a file.
    defaults = case.get("options", {}).get("input", {}).get("default", {})
    settings = template.frontmatter
    settings.defaults.update(defaults)

    turns = template.turns(data.get("input", {}), data.get("context", {}))

    found = {
        "messages": [
            *map(as_specified, turns.before_history),
            *data.get("messages", []),
            *map(as_specified, turns.after_history),
        ],
        "model": settings.model,
        "config": settings.config,
        "raw": settings.raw,
        "ext": settings.extensions,
        "input": {"default": settings.defaults} if defaults else {"schema": settings.input_schema},
        "output": {"schema": settings.output_schema},
    }
    expected = case["expect"]
    # No provider takes a message's metadata, so ours have none. Its place is what is checked.
    messages = [{k: v for k, v in m.items() if k != "metadata"} for m in expected["messages"]]
    assert {key: found[key] for key in expected} == expected | {"messages": messages}
