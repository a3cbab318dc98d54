"""Compile a .prompt file, with its partials, into a Prompt."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace

from scenecall.content import schemas
from scenecall.errors import ConfigError
from scenecall.helpers.text import digest
from scenecall.prompts import prefix
from scenecall.prompts.dotprompt import frontmatter, helpers, syntax
from scenecall.prompts.dotprompt.analysis import Analysis, Use, analyse
from scenecall.prompts.dotprompt.frontmatter import Frontmatter
from scenecall.prompts.dotprompt.picoschema import Lookup, Schema
from scenecall.prompts.dotprompt.template import DotpromptTemplate, hidden_input
from scenecall.prompts.model import Finding, Prompt, Source


def _registered(name: str) -> Schema | None:
    model = schemas.registered_model(name)
    return model.model_json_schema() if model else None


def compile_dotprompt(
    source: Source, partials: Mapping[str, Source], named: Lookup = _registered
) -> Prompt:
    text = source.text.replace("\r\n", "\n")
    document, body, first_line = frontmatter.split(text, source.file)
    settings = frontmatter.read(document, named)
    program = syntax.parse(body, source.file, first_line)

    def find_partial(name: str) -> syntax.Program | None:
        return syntax.parse(partials[name].text, partials[name].file) if name in partials else None

    analysis = analyse(program, find_partial, helpers.registered)
    inputs, required = _inputs(settings, analysis)
    try:
        template = DotpromptTemplate(source.id, settings, program, analysis, helpers.registered)
    except ValueError as error:
        raise ConfigError(f"{source.file}: {error}") from None
    used = {name: partials[name].text for name in sorted(analysis.partials)}
    output = settings.output_schema
    return Prompt(
        source,
        # The parsed frontmatter, so that its comments and layout are free to change.
        content_hash=digest(json.dumps([settings.raw, body, used], default=str)),
        system=template.system,
        inputs=inputs,
        required_inputs=required,
        findings=tuple(dict.fromkeys(_findings(settings, analysis, template.system))),
        template=template,
        partials=used,
        model=settings.model,
        config=settings.config,
        output_schema=None if output is None else schemas.schema_text(output),
        output_model=settings.output_model,
        notes=tuple(settings.notes),
    )


def _inputs(settings: Frontmatter, analysis: Analysis) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return all of the prompt's inputs, and those that a call must give."""
    schema = settings.input_schema or {}
    declared = [*schema.get("properties", {}), *settings.defaults]
    for name, place in analysis.bare_helpers.items():
        if name in declared and name not in analysis.inputs:
            raise place.error(hidden_input(name))
    for path, place in analysis.paths.items():
        if path.partition(".")[0] not in settings.defaults and _rules_out(schema, path):
            raise place.error(f"'{path}' is not in input.schema, so it would always be empty")
    printed = (path.partition(".")[0] for path in analysis.always_printed)
    needed = schema.get("required", []) if schema else [n for n in printed if n in analysis.inputs]
    required = dict.fromkeys(name for name in needed if name not in settings.defaults)
    return tuple(dict.fromkeys([*declared, *analysis.inputs])), tuple(required)


def _rules_out(schema: Schema, path: str) -> bool:
    name, _, rest = path.partition(".")
    field = schema.get("properties", {}).get(name)
    if field is None:
        return schema.get("additionalProperties") is False and "patternProperties" not in schema
    return bool(rest) and isinstance(field, dict) and _rules_out(field, rest)


def _findings(settings: Frontmatter, analysis: Analysis, system: str) -> Iterator[Finding]:
    written = [f for text, at in analysis.system_text for f in prefix.scan(text, at.file, at.line)]
    yield from written
    for use in sorted(analysis.system_uses, key=lambda u: (u.place.file, u.place.line, u.name)):
        allowed = use.name.partition(".")[0] in settings.system_variables
        if not allowed or prefix.is_volatile_name(use.name):
            yield _use_finding(use)
    if start := analysis.system_start:  # What partials' arguments, helpers and defaults put there.
        for finding in prefix.scan(system, start.file):
            if all(finding.text != seen.text for seen in written):
                yield replace(finding, line=start.line)


def _use_finding(use: Use) -> Finding:
    file, line = use.place.file, use.place.line
    if use.name.endswith("()"):
        fix = "Move it to the user message, or register it with pure=True if it is."
        return Finding(file, line, "helper", use.name[:-2], fix)
    finding = prefix.placeholder(use.name, f"{{{{{use.name}}}}}", file, line)
    if prefix.is_volatile_name(use.name) or use.name.startswith("@") or use.name == "this":
        return finding
    allow = f"scenecall.system_variables: [{use.name.partition('.')[0]}]"
    return replace(
        finding, fix=f"Move it to the user message or, if it has few values, set {allow}"
    )
