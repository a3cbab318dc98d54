"""A first call of a scene, to copy."""

import json
import pprint
import shlex
from dataclasses import dataclass
from typing import Any

from scenecall.errors import InvalidInput
from scenecall.helpers.text import json_text
from scenecall.project.scenes import Scene
from scenecall.server.api_docs.inputs import Json, input_schema, sample_input

TOKEN_VARIABLE = "SCENECALL_TOKEN"
"""Your token, in the examples of the HTTP API. scenecall itself does not read it."""


@dataclass(frozen=True)
class Example:
    curl: str
    python: str


@dataclass(frozen=True)
class SceneGuide:
    name: str
    example: Example
    inputs: Json | None = None
    """None for a scene that makes embeddings."""
    output: Json | None = None
    problem: str | None = None
    """Why the made-up values do not do, as when one must match a pattern."""


@dataclass(frozen=True)
class Examples:
    origin: str
    needs_token: bool

    def guide(self, scene: Scene) -> SceneGuide:
        if scene.settings.embeds:
            return SceneGuide(scene.name, self.embedding(scene.name))
        schema = input_schema(scene.prompt)
        values, problem = sample_input(scene.prompt, schema), None
        try:
            needs_question = all(sent["role"] != "user" for sent in scene.prompt.render(values))
        except InvalidInput as error:
            needs_question, problem = False, str(error)
        question = values.get(scene.chat_variable or "")
        if needs_question:
            example = self.chat(scene.name, "Your question here", values)
        elif len(scene.prompt.inputs) == 1 and isinstance(question, str):
            example = self.chat(scene.name, question)
        else:
            example = self.chat(scene.name, None, values)
        output = json.loads(scene.output_schema) if scene.output_schema else None
        return SceneGuide(scene.name, example, schema, output, problem)

    def chat(self, scene: str, question: str | None, values: Json | None = None) -> Example:
        messages = [] if question is None else [{"role": "user", "content": question}]
        body: Json = {"model": scene, "messages": messages}
        ours = {} if values is None else {"input": values}
        arguments = body | ({"extra_body": ours} if ours else {})
        return Example(
            self._curl("chat/completions", body | ours),
            self._python("chat.completions", arguments, "reply.choices[0].message.content"),
        )

    def embedding(self, scene: str) -> Example:
        body = {"model": scene, "input": ["One text", "Another text"]}
        python = self._python("embeddings", body, "reply.data[0].embedding[:3]")
        return Example(self._curl("embeddings", body), python)

    def _curl(self, route: str, body: Json) -> str:
        token = [f'-H "Authorization: Bearer ${TOKEN_VARIABLE}"'] if self.needs_token else []
        address = shlex.quote(f"{self.origin}/v1/{route}")
        data = shlex.quote(json_text(body))
        lines = [f"curl {address}", *token, "-H 'Content-Type: application/json'", f"-d {data}"]
        return " \\\n  ".join(lines)

    def _python(self, resource: str, arguments: Json, answer: str) -> str:
        key = f"os.environ[{TOKEN_VARIABLE!r}]" if self.needs_token else "'unused'"
        lines = [
            *(["import os"] if self.needs_token else []),
            "from openai import OpenAI",
            "",
            "client = OpenAI(",
            f"    base_url={self.origin + '/v1'!r},",
            f"    api_key={key},",
            ")",
            f"reply = client.{resource}.create(",
            *(f"    {name}={_literal(value)}," for name, value in arguments.items()),
            ")",
            f"print({answer})",
            "print(reply.scenecall['cost'])",
        ]
        return "\n".join(lines)


def _literal(value: Any) -> str:
    return pprint.pformat(value, sort_dicts=False).replace("\n", "\n        ")
