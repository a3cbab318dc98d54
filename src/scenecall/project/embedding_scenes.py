"""What an embedding scene has in place of a prompt, and the routes and texts that it takes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from scenecall.content.messages import estimate_tokens
from scenecall.content.vectors import starts_of_runs
from scenecall.errors import InvalidInput
from scenecall.helpers.text import digest, shorten
from scenecall.project.config import Config
from scenecall.project.scene_config import SceneConfig
from scenecall.prompts.model import Prompt, Source
from scenecall.prompts.plain import compile_plain
from scenecall.providers.prices import price_table
from scenecall.providers.routes import Route
from scenecall.wire import EMBEDDING

NEEDS_STORAGE = "keeps its vectors in the ledger, so it needs privacy.store_messages."
MAX_PART_BYTES = 250_000
"""OpenAI takes 300,000 tokens in a request, and no token is shorter than a byte."""


def stand_in_prompt(route: Route, dimensions: int | None) -> Prompt:
    """Return a prompt that only labels the scene's rows. Its version is the model.

    So reports, and a batch's keys, tell vectors that do not compare apart.
    """
    prompt = compile_plain(Source(EMBEDDING, route.vector_model, EMBEDDING, "[user]\n{text}"))
    return replace(prompt, content_hash=digest(f"{EMBEDDING} {route.vector_model} {dimensions}"))


def route_problems(routes: Sequence[Route]) -> Iterator[str]:
    for route in routes:
        known = price_table().models.get(route.model)
        if known and any(price.has_output for price in known.prices.values()):
            yield f"{route.model} is a chat model, and makes no vectors"
        if route.vector_model != routes[0].vector_model:
            yield (
                f"{routes[0].name} and {route.name} are different models, whose vectors do not "
                "compare. Give each a scene of its own. If they are one model under two names, "
                f"set providers.{route.provider}.models.{route.model}.same_as to "
                f"{routes[0].vector_model}."
            )


def refuse_other_kind(scene: str, settings: SceneConfig, embeds: bool) -> None:
    if settings.embeds and not embeds:
        raise InvalidInput(
            f"Scene '{scene}' makes embeddings, and cannot chat. "
            "Use `embed`, `scenecall batch` or POST /v1/embeddings."
        )
    if embeds and not settings.embeds:
        raise InvalidInput(f"Scene '{scene}' is a chat. Texts need a scene of `kind: embedding`.")


def part_starts(config: Config, settings: SceneConfig, texts: Sequence[str]) -> list[int]:
    """Return where each part starts. A part fits every route, since any may have to take it."""
    routes = [config.route(name) for name in settings.routes or ()]
    size = min(route.batch_size for route in [r for r in routes if r.filed] or routes)
    return list(starts_of_runs([len(text.encode()) for text in texts], size, MAX_PART_BYTES))


def check_texts(scene: str, settings: SceneConfig, texts: Sequence[str]) -> None:
    """Raise InvalidInput unless the scene makes embeddings, and each text is within its limit."""
    refuse_other_kind(scene, settings, embeds=True)
    for text in texts:
        if (tokens := estimate_tokens(text)) > settings.max_input_tokens:
            raise InvalidInput(
                f"The text '{shorten(text, 40)}' is about {tokens:,} tokens, and scene '{scene}' "
                f"has max_input_tokens {settings.max_input_tokens:,} for each."
            )
