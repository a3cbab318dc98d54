"""The routes and the sampling settings that a call gets. No I/O."""

from scenecall.calls.context import WorkerContext
from scenecall.content.sampling import Sampling
from scenecall.errors import ConfigError, InvalidInput
from scenecall.helpers.yamltext import Document
from scenecall.project.scenes import Scene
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


def routes_for(
    context: WorkerContext, scene: Scene, request: CallRequest, images: int
) -> list[str]:
    """Return the routes that can take this request. Filing is checked later, to leave a row."""
    config = context.project.config
    try:
        names = [config.route_for_model(request.model)] if request.model else scene.routes
    except ConfigError as error:
        raise InvalidInput(str(error)) from None
    routes = {name: config.route(name) for name in names}
    for route in routes.values():
        if route.filed and route.provider not in context.transports:
            raise InvalidInput(f"The worker has no API key for provider '{route.provider}'.")
    if images and not (routes := {n: route for n, route in routes.items() if route.image_tokens}):
        raise InvalidInput(
            f"The input has an image, and none of these routes takes one: {', '.join(names)}. "
            "If one does, set its model's image_tokens."
        )
    if request.tool_choice not in (None, "auto", "none"):
        routes = {
            name: route
            for name, route in routes.items()
            if route.profile.can_force_tool(route.thinks(scene.settings.thinking))
        }
        if not routes:
            raise InvalidInput(
                "tool_choice cannot force a tool on GLM, or on DeepSeek while it thinks, "
                "and the scene has no other route."
            )
    return list(routes)
