"""Find lookalike characters where YAML's own syntax was meant. Prose is left alone."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from scenecall.helpers.lookalikes import BLANKS, DASHES, QUOTES, as_meant, found_in

# What is under these keys is free text, in a config, in frontmatter or in a JSON Schema.
_PROSE_KEYS = {
    *("description", "title", "examples", "default", "const", "pattern", "$comment", "metadata"),
    *("compliance", "extra_body", "reasoning_filler", "scenecall.system_constants"),
}
_STOP_KEYS = {"stop", "stopSequences"}

_PICOSCHEMA_KIND = re.compile(r"[?？]?\s*[(（]\s*(?:array|object|enum)\s*[)）,，]")
_KEY_THEN_COLON = re.compile(r"[\w.$-]+：", re.ASCII)
_SEPARATOR = re.compile(r"(?<=[^，、])[，、](?=.)")
_FINE_IN_A_CHOICE = set("（）％／！？＋～")
_ALSO_IN_ENGLISH = re.compile(f"[{DASHES}]|(?<=\\w)’")

_QUOTED_OR_COMMENT = re.compile(r""""[^"]*"|'[^']*'|(?:^|[ \t])#.*""")
_ENTRY = re.compile(
    rf"(?P<indent>[\s{BLANKS}{DASHES}－＃-]*+)"
    rf"(?:(?P<key>[^:：]*+)(?P<colon>[:：][\s{BLANKS}]*+))?(?P<value>.*)"
)
_OPENS_BLOCK_TEXT = re.compile(r"[:-] +[|>][-+\d]* *$")


@dataclass(frozen=True)
class Suspect:
    path: tuple[str, ...]
    line: int
    """Counted from 0."""
    characters: str
    is_sure: bool


def in_tree(root: Node | None, own_keys: Collection[str] = ()) -> Iterator[Suspect]:
    """Yield the suspects in YAML that parsed. What is under the top-level `own_keys` is prose."""
    if isinstance(root, MappingNode):
        for key, value in root.value:
            yield from _in_entry(key, value, (), is_prose=False, is_own=str(key.value) in own_keys)


def _in_entry(
    key: Node, value: Node, parent: tuple[str, ...], is_prose: bool, is_own: bool = False
) -> Iterator[Suspect]:
    path = (*parent, str(key.value))
    if _is_unquoted(key):
        characters, is_sure = (_at_edges(key.value), True) if is_prose else _in_key(key.value)
        if characters:
            yield Suspect(path, key.start_mark.line, characters, is_sure)
    names_a_field = parent[-1:] == ("properties",)
    is_prose = is_prose or is_own or (path[-1] in _PROSE_KEYS and not names_a_field)
    yield from _in_node(value, path, is_prose)


def _in_node(
    node: Node, path: tuple[str, ...], is_prose: bool, owner: SequenceNode | None = None
) -> Iterator[Suspect]:
    if isinstance(node, MappingNode):
        for key, value in node.value:
            yield from _in_entry(key, value, path, is_prose)
    elif isinstance(node, SequenceNode):
        for index, item in enumerate(node.value):
            yield from _in_node(item, (*path, str(index)), is_prose, node)
    elif _is_unquoted(node) and not is_prose:
        characters, is_sure = _in_value(node.value, owner)
        if owner is not None and path[-2] in _STOP_KEYS:  # Such as `User：`, which is meant.
            characters, is_sure = "".join(c for c in characters if c in f"{QUOTES}，"), False
        elif owner is not None and "enum" in path[-2] and set(characters) <= _FINE_IN_A_CHOICE:
            is_sure = False  # Such as 100％, which may be the label that is wanted.
        if characters:
            yield Suspect(path, node.start_mark.line, characters, is_sure)


def _is_unquoted(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.style and not node.value.isascii()


def _in_key(key: str) -> tuple[str, bool]:
    """Return a key's lookalikes, and whether they are surely mistakes."""
    if kind := _PICOSCHEMA_KIND.search(key):
        return _at_edges(key) + found_in(kind[0]), True
    if _KEY_THEN_COLON.match(key):
        return "：", True
    if characters := _in_any_scalar(key):
        return characters, True
    return "".join(c for c in "：？" if c in key.partition(",")[0]), False


def _in_value(text: str, owner: SequenceNode | None) -> tuple[str, bool]:
    """Return a value's lookalikes, and whether they are surely mistakes."""
    if characters := _in_any_scalar(text):
        return characters, True
    if owner is None and text[0] in "［｛【" and text[-1] in "］｝】]}":
        return found_in(text), True
    if owner is not None and owner.flow_style and (separator := _SEPARATOR.search(text)):
        # Beside items that ASCII commas divide, it may be a phrase with a comma in it.
        return separator[0], len(owner.value) == 1
    return "", False


def _in_any_scalar(text: str) -> str:
    if not any(character.isalnum() for character in text):
        return ""
    if text[0] in QUOTES and text[-1] in f"{QUOTES}\"'":
        return found_in(text[0] + text[-1] + "".join(_SEPARATOR.findall(text)))
    # After a comma comes a Picoschema description. Before it, there is no Chinese to punctuate.
    head = _ALSO_IN_ENGLISH.sub("", text.partition(",")[0])
    if as_meant(head).isascii():
        return found_in(head)
    return _at_edges(text.partition(",")[0])


def _at_edges(text: str) -> str:
    return "".join(c for c in dict.fromkeys(text[:1] + text[-1:]) if c in BLANKS)


def in_lines(lines: list[str]) -> Iterator[Suspect]:
    """Yield the suspects in YAML that did not parse, and so has no tree."""
    block_indent: int | None = None
    for number, line in enumerate(lines):
        indent = len(line) - len(line.lstrip(" "))
        if block_indent is not None and (indent > block_indent or not line.strip(" ")):
            continue
        line = _without_text(line)
        block_indent = indent if _OPENS_BLOCK_TEXT.search(line) else None
        if characters := found_in(_syntax_of(line)):
            yield Suspect((), number, characters, is_sure=True)


def _without_text(line: str) -> str:
    return _QUOTED_OR_COMMENT.sub(lambda found: '""' if found[0][0] in "\"'" else "", line)


def _syntax_of(line: str) -> str:
    """Return the parts of a line that YAML reads as punctuation."""
    entry = _ENTRY.match(line)
    assert entry is not None, "every part of the pattern is optional"
    indent, key, colon, value = entry.groups("")
    if "＃" in indent or ("-" in indent and not as_meant(key).isascii()):
        return indent  # A comment, or a list of sentences.
    odd = "".join(c for c in key if c in BLANKS or c in QUOTES) + ("＃" if " ＃" in value else "")
    opening = as_meant(value[:1])
    if opening in ("[", "{"):
        return indent + odd + colon + value
    return indent + odd + colon + (value[0] + value[-1] if opening in ('"', "'") else "")
