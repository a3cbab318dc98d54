"""An MCP tool's result as text, which is all that a tool's message can hold."""

import contextlib
import json
from typing import Any

import mcp_types as types


def text_of(result: types.CallToolResult) -> str:
    parts = [_text_of_block(block) for block in result.content]
    if result.structured_content is not None and not _is_repeated_as_text(result):
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    text = "\n".join(filter(None, parts))
    if result.is_error:
        return f"Error: {text or 'the tool failed, and did not say why.'}"
    return text or "[The tool returned nothing.]"


def _is_repeated_as_text(result: types.CallToolResult) -> bool:
    value: Any = result.structured_content
    texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
    if texts and isinstance(value, dict) and value.keys() == {"result"}:
        return True  # As the SDK wraps a value that is not an object.
    for text in texts:
        with contextlib.suppress(ValueError, RecursionError):
            if json.loads(text) == value:
                return True
    return False


def _text_of_block(block: types.ContentBlock) -> str:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ResourceLink):
        about = f": {block.description}" if block.description else ""
        return f"[Link to {block.name}, at {block.uri}{about}]"
    if not isinstance(block, types.EmbeddedResource):
        return _not_shown(block.type.capitalize(), block.mime_type, block.data)
    resource = block.resource
    if isinstance(resource, types.TextResourceContents):
        return f"[Resource {resource.uri}]\n{resource.text}"
    return _not_shown(f"Resource {resource.uri}", resource.mime_type, resource.blob)


def _not_shown(what: str, mime_type: str | None, base64: str) -> str:
    size = len(base64.rstrip("=")) * 3 // 4
    return f"[{what}, not shown: {mime_type or 'binary data'}, {size:,} bytes]"
