"""Compile a .prompt file, with its partials, into a Prompt."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal

from scenecall.content import schemas
from scenecall.errors import ConfigError
from scenecall.helpers.text import digest
from scenecall.prompts import prefix
from scenecall.prompts.dotprompt import fields, frontmatter, helpers, mistyped_tags, syntax
from scenecall.prompts.dotprompt.analysis import Analysis, analyse
from scenecall.prompts.dotprompt.frontmatter import Frontmatter
from scenecall.prompts.dotprompt.picoschema import Lookup, Schema
from scenecall.prompts.dotprompt.scopes import Use
from scenecall.prompts.dotprompt.syntax import Position
from scenecall.prompts.dotprompt.template import DotpromptTemplate, hidden_input
from scenecall.prompts.model import SENDABLE_IMAGE, Finding, Prompt, Review, Source

_HOW_TO_ALLOW = "put this in the prompt's frontmatter: {}"
_LONE_PARTIAL = re.compile(r"\{\{>\s*+([^\s{}]++)[^{}~]*+\}\}")
_MAX_CAUSES = 5


def _registered(name: str) -> Schema | None:
    model = schemas.registered_model(name)
    return model.model_json_schema() if model else None


def compile_dotprompt(
    source: Source, partials: Mapping[str, Source | ConfigError], named: Lookup = _registered
) -> Prompt:
    text = source.text.replace("\r\n", "\n")
    document, body, first_line = frontmatter.split(text, source.file)
    settings = frontmatter.read(document, named)
    # Each text that is parsed, with where it starts. A mistyped tag may be why one of them fails.
    texts = [(body, Position(source.file, first_line))]
    fences = frontmatter.mistyped_fences(text, source.file)

    def find_partial(name: str) -> syntax.Program | None:
        if isinstance(partial := partials.get(name), ConfigError):
            raise ConfigError(str(partial))
        if partial is None:
            return None
        texts.append((partial.text, Position(partial.file, 1)))
        return syntax.parse(partial.text, partial.file)

    try:
        program = syntax.parse(body, source.file, first_line)
        analysis = analyse(program, find_partial, helpers.registered)
        inputs, required = _inputs(settings, analysis)
        review = Review([*fences, *settings.review.mistakes], [*settings.review.notes])
        schema = settings.input_schema or {}
        undeclared = fields.check(analysis, schema, settings.defaults, review)
    except ConfigError as error:
        tags = (tag.message for tag in mistyped_tags.find(texts))
        causes = [*fences, *settings.review.mistakes, *tags][:_MAX_CAUSES]
        raise ConfigError("\n".join([str(error), *causes])) from None
    lost = mistyped_tags.review(texts, analysis, inputs, review)
    used = {
        name: partial.text
        for name in sorted(analysis.partials)
        if isinstance(partial := partials[name], Source)
    }
    review.mistakes += _unsendable_media(analysis)
    review.notes += _joined_lines(texts, used)
    if not analysis.has_turn:
        problem = "it makes no user message, so a call fails unless it brings `messages`"
        review.notes.append(f"{source.file}: {problem}")
    try:
        template = DotpromptTemplate(
            source.id, settings, program, analysis, helpers.registered, undeclared, lost
        )
    except ValueError as error:
        raise ConfigError(f"{source.file}: {error}") from None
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
        notes=tuple(dict.fromkeys(review.notes)),
        mistakes=tuple(dict.fromkeys(review.mistakes)),
        loses_its_input=bool(lost.messages)
        and (not analysis.inputs or any(name in lost.messages for name in required)),
        impossible_output=settings.impossible_output,
        fixed_text="".join(analysis.fixed_text),
        sends_images=_sends_images(analysis),
    )


def _inputs(settings: Frontmatter, analysis: Analysis) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return all of the prompt's inputs, and those that a call must give."""
    schema = settings.input_schema or {}
    declared = [*schema.get("properties", {}), *settings.defaults]
    for name, place in analysis.bare_helpers.items():
        if name in declared and name not in analysis.inputs:
            raise place.error(hidden_input(name))
    printed = (path.partition(".")[0] for path in analysis.always_printed)
    needed = schema.get("required", []) if schema else [n for n in printed if n in analysis.inputs]
    required = dict.fromkeys(name for name in needed if name not in settings.defaults)
    return tuple(dict.fromkeys([*declared, *analysis.inputs])), tuple(required)


def _sends_images(analysis: Analysis) -> Literal["never", "sometimes", "always"]:
    if any(always for _, _, always in analysis.media):
        return "always"
    return "sometimes" if analysis.media else "never"


def _unsendable_media(analysis: Analysis) -> Iterator[str]:
    for call, place, _ in analysis.media:
        fixed = {key: token[1:-1] for key, token in call["hash"].items() if token[0] in "\"'"}
        is_image = (fixed.get("contentType") or "image/").lower().startswith("image/")
        if not is_image or ("url" in fixed and not SENDABLE_IMAGE.match(fixed["url"])):
            yield str(place.error("only an image can be sent, as an https: or data:image/ URL"))


def _joined_lines(texts: list[tuple[str, Position]], partials: Mapping[str, str]) -> Iterator[str]:
    """Yield a note for each partial whose last line runs into the line below its tag.

    Handlebars drops the line break after a tag that is alone on its line.
    """
    for text, start in texts:
        for number, (line, below) in enumerate(itertools.pairwise(text.split("\n")), start.line):
            name = tag[1] if (tag := _LONE_PARTIAL.fullmatch(line.strip())) else ""
            has_break = partials.get(name, "\n").endswith("\n")
            if not has_break and below.strip() and not below.lstrip().startswith("{{role"):
                yield (
                    f"{start.file}:{number}: the partial '{name}' has no final line break, "
                    "so the next line is joined to its last one."
                )


def _findings(settings: Frontmatter, analysis: Analysis, system: str) -> Iterator[Finding]:
    def scan(text: str, at: Position) -> Iterator[Finding]:
        volatile = prefix.scan(text, at.file, at.line)
        for finding in prefix.without_constants(volatile, settings.system_constants):
            yield prefix.with_way_to_allow(finding, _HOW_TO_ALLOW)

    written = [finding for text, at in analysis.system_text for finding in scan(text, at)]
    yield from written
    for use in sorted(analysis.system_uses, key=lambda u: (u.place.file, u.place.line, u.name)):
        allowed = use.name.partition(".")[0] in settings.system_variables
        if not allowed or prefix.is_volatile_name(use.name):
            yield _use_finding(use)
    if start := analysis.system_start:  # What partials' arguments, helpers and defaults put there.
        for finding in scan(system, start):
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
