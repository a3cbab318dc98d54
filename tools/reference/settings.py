"""docs/reference/settings.md, from the config's models and the names of environment variables."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

import scenecall
from scenecall.project.agent_config import TOOL_KINDS, ToolConfig
from scenecall.project.config import Config
from tools.reference import source
from tools.reference.markdown import code, description, document, generated_from, link, table
from tools.reference.setting_types import is_section, type_in_words

INTRODUCTION = f"""
# Settings

```yaml
budget:
  daily: 200
providers:
  deepseek: {{kind: deepseek}}
scenes:
  summarize: {{prompt: summarize, version: v1, routes: [deepseek/deepseek-flash]}}
```

{generated_from("the docstrings of the config's models")}

These are all the keys of `scenecall.yaml`, and then the
[environment variables](#environment-variables).
In a heading, `NAME` is a name that you choose, and `[]` is an item of a list.
Amounts of money are in `currency`.
[Configuration](../configuration.md) explains how the file is read.
"""

VARIABLES = """
## Environment variables

API keys are in the variables that `api_key_env` names.
[Configuration](../configuration.md#environment) covers the variables of
Temporal, proxies and OpenTelemetry.
"""

Sections = dict[str, type[BaseModel]]


def page() -> str:
    variables = table(["Name", "Meaning"], sorted(_variables()))
    return document([INTRODUCTION, *_section("Top level", "", Config), VARIABLES, variables])


def _section(heading: str, prefix: str, model: type[BaseModel]) -> Iterator[str]:
    """Yield a model's table, and then those of the models inside it."""
    members = source.members(model)
    rows = []
    below: Sections = {}
    required_first = sorted(model.model_fields.items(), key=lambda item: not item[1].is_required())
    for key, field in required_first:
        inside = _sections_in(field.annotation, prefix + key)
        name = link(code(key), next(iter(inside))) if inside else code(key)
        kind = type_in_words(field.annotation, field.metadata)
        rows.append([name, kind, _default(field), description(members[key].doc, prefix + key)])
        below |= inside
    yield f"## {heading}"
    if introduction := source.definitions(model.__module__)[model.__name__].doc:
        yield description(introduction, heading)
    yield table(["Key", "Type", "Default", "Meaning"], rows)
    for path, inner in below.items():
        yield from _section(path, f"{path}.", inner)


def _sections_in(annotation: Any, path: str) -> Sections:
    if annotation is ToolConfig:  # A validator picks its subclass, so no annotation names them.
        return {f"{path} with {key}": kind for key, kind in TOOL_KINDS.items()}
    if is_section(annotation):
        return {path: annotation}
    path += {dict: ".NAME", list: "[]", tuple: "[]"}.get(get_origin(annotation), "")
    found: Sections = {}
    for inner in get_args(annotation):
        found |= _sections_in(inner, path)
    return found


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    match field.get_default(call_default_factory=True):
        case None | "" | [] | dict() | BaseModel():
            return ""
        case bool(flag):
            return code(str(flag).lower())
        case float(number) if number.is_integer():
            return code(int(number))
        case other:
            return code(other)


def _variables() -> Iterator[list[str]]:
    """Yield a row for each constant such as `CONFIG_VARIABLE = "SCENECALL_CONFIG"`."""
    package = Path(scenecall.__file__).parent
    for path in package.rglob("*.py"):
        if '_VARIABLE = "' not in path.read_text("utf-8"):
            continue
        module = ".".join(path.relative_to(package.parent).with_suffix("").parts)
        for constant in source.definitions(module).values():
            if constant.name.endswith("_VARIABLE") and constant.value.startswith('"'):
                name = ast.literal_eval(constant.value)
                yield [code(name), description(constant.doc, name)]
