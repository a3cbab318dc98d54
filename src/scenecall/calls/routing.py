"""The routes and the sampling settings that a call gets."""

import json
from dataclasses import dataclass

from scenecall.calls.context import WorkerContext
from scenecall.content.messages import image_urls
from scenecall.content.sampling import Sampling
from scenecall.errors import ConfigError, InvalidInput
from scenecall.helpers.yamltext import Document
from scenecall.ledger.call_requests import Content
from scenecall.project.scenes import Scene
from scenecall.providers.chat import limits
from scenecall.providers.routes import Route
from scenecall.wire import CallRequest


def sampling_for(scene: Scene, request: CallRequest) -> Sampling:
    """Return the scene's sampling settings, with the call's own on top."""
    if not request.config:
        return scene.sampling
    try:
        asked = Document(request.config, "config").validate(Sampling)
    except ConfigError as error:
        raise InvalidInput(str(error)) from None
    if (asked.max_output_tokens or 0) > (limit := scene.settings.max_output_tokens):
        raise InvalidInput(f"A call cannot raise its scene's max_output_tokens of {limit:,}.")
    return asked.with_defaults_from(scene.sampling)


@dataclass(frozen=True)
class Routing:
    routes: list[str]
    left_out: dict[str, str]
    """The routes that would refuse the request, each with the reason."""
    tool_filler_tokens: int


def routing_for(
    context: WorkerContext, scene: Scene, request: CallRequest, content: Content
) -> Routing:
    """Return the routes that can take this request. Filing is checked later, to leave a row."""
    config = context.project.config
    try:
        names = [config.route_for_model(request.model)] if request.model else scene.routes
    except ConfigError as error:
        raise InvalidInput(str(error)) from None
    routes = {name: context.project.route(name) for name in names}
    for route in routes.values():
        if route.filed and route.provider not in context.transports:
            raise InvalidInput(f"The worker has no API key for provider '{route.provider}'.")

    has_image = bool(image_urls(content.messages))
    if has_image and not any(route.image_tokens for route in routes.values()):
        raise InvalidInput(
            f"The input has an image, and none of these routes takes one: {', '.join(names)}. "
            "If one does, set its model's image_tokens."
        )
    tools = json.loads(content.tools) if content.tools else []
    stop = sampling_for(scene, request).stop or ()

    def why_refused(route: Route) -> str | None:
        if has_image and not route.image_tokens:
            return "it takes no images; if it does, set its model's image_tokens"
        if (
            request.frequency_penalty or request.presence_penalty
        ) and not route.profile.takes_sampling:
            return "its sampling is fixed, so it takes no penalty"
        thinks = route.thinks(scene.settings.thinking)
        return limits.why_stop_is_refused(route.profile, stop) or limits.why_tool_choice_is_refused(
            route.profile, thinks, request.tool_choice, len(tools)
        )

    left_out = {name: why for name, route in routes.items() if (why := why_refused(route))}
    if len(left_out) == len(routes):
        reasons = "".join(f"\n  {name}: {why}" for name, why in left_out.items())
        raise InvalidInput(f"No route can take this request.{reasons}")
    for name, why in left_out.items():
        if routes[name].filed:
            context.warn_once(f"Scene '{scene.name}' left {name} out of a call: {why}.")
    usable = [name for name in routes if name not in left_out]
    return Routing(usable, left_out, limits.bytes_to_make_whole(tools))
