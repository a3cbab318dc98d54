"""Make a call's messages, settings and routes from its request and its scene. No I/O."""

import logging
import re
from dataclasses import dataclass

from scenecall import schemas
from scenecall.activities.context import WorkerContext
from scenecall.config import PrefixMode
from scenecall.errors import ConfigError, InvalidInput, VolatilePrefix
from scenecall.ledger.calls import Content
from scenecall.messages import Message, estimate_tokens, image_urls, texts
from scenecall.requests import messages_of
from scenecall.sampling import Sampling
from scenecall.scenes import Scene
from scenecall.text import clip
from scenecall.wire import CallRequest
from scenecall.yamltext import Document

MAX_IMAGES = 100

# The provider fetches these, and a self-hosted one could be asked for its own files.
_SENDABLE_IMAGE = re.compile(r"https://[^\s/]|data:image/", re.IGNORECASE)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Composition:
    content: Content
    output_model: str | None
    sampling: Sampling
    routes: list[str]


def compose(context: WorkerContext, scene: Scene, request: CallRequest) -> Composition:
    schema, model = _output_schema(scene, request)
    messages = _render(scene, request, schema, context.project.prefix_mode)
    _check_limits(scene, messages)
    routes = _routes(context, scene, request, messages)
    return Composition(Content(messages, schema), model, _sampling(scene, request), routes)


def _output_schema(scene: Scene, request: CallRequest) -> tuple[str | None, str | None]:
    """The schema's text, and the registered model behind it if there is one."""
    schema = request.output_schema
    if schema is None:
        return scene.output_schema, scene.output_model
    if model := request.output_model and schemas.registered_name(request.output_model, schema):
        return schema, model
    try:
        schemas.compile_schema(schema)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The output schema is not a valid JSON Schema: {error}.") from None
    return schema, None


def _render(
    scene: Scene, request: CallRequest, schema: str | None, mode: PrefixMode
) -> list[Message]:
    instructions = schemas.INSTRUCTIONS + schema if schema else ""
    rendering = scene.prompt.template.render(request.input, request.context, instructions)
    if rendering.findings and mode == "strict":
        raise VolatilePrefix("\n".join(map(str, rendering.findings[:10])))
    if rendering.findings and mode == "warn":
        logger.warning("A call of scene '%s' moved its system prefix.", scene.name)
    return [*rendering.opening, *messages_of(request), *rendering.closing]


def _check_limits(scene: Scene, messages: list[Message]) -> None:
    if all(message["role"] == "system" for message in messages):
        raise InvalidInput(f"Prompt {scene.prompt.name} makes no user message of this input.")
    tokens = estimate_tokens("".join(texts(messages))) - estimate_tokens(scene.prompt.system)
    if tokens > (limit := scene.settings.max_input_tokens):
        raise InvalidInput(
            f"The input is about {tokens:,} tokens, "
            f"and scene '{scene.name}' has max_input_tokens {limit:,}."
        )
    if len(urls := image_urls(messages)) > MAX_IMAGES:
        raise InvalidInput(f"The input has {len(urls):,} images; the limit is {MAX_IMAGES}.")
    for url in urls:
        if not _SENDABLE_IMAGE.match(url):
            raise InvalidInput(f"An image is an https: or data:image/ URL, not '{clip(url, 60)}'.")


def _sampling(scene: Scene, request: CallRequest) -> Sampling:
    try:
        asked = Document(request.config, "config").validate(Sampling)
    except ConfigError as error:
        raise InvalidInput(str(error)) from None
    if (asked.max_output_tokens or 0) > (limit := scene.settings.max_output_tokens):
        raise InvalidInput(f"A call cannot raise scene '{scene.name}''s max_output_tokens {limit}.")
    return asked.over(scene.sampling)


def _routes(
    context: WorkerContext, scene: Scene, request: CallRequest, messages: list[Message]
) -> list[str]:
    """Those that can take this request. Filing is checked later, where it leaves a row."""
    config = context.project.config
    try:
        names = [config.route_for_model(request.model)] if request.model else scene.routes
    except ConfigError as error:
        raise InvalidInput(str(error)) from None
    routes = {name: config.route(name) for name in names}
    for route in routes.values():
        if route.filed and route.provider not in context.transports:
            raise InvalidInput(f"The worker has no API key for provider '{route.provider}'.")
    if image_urls(messages):
        routes = {name: route for name, route in routes.items() if route.image_tokens}
        if not routes:
            raise InvalidInput(
                f"The input has an image, and none of these routes takes one: {', '.join(names)}. "
                "If one does, set its model's image_tokens."
            )
    return list(routes)
