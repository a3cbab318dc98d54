"""What `prompts check` reports: all that the files alone say about why a call would fail."""

from collections.abc import Iterable, Iterator

from scenecall.content.impossible_schemas import contradictions
from scenecall.content.messages import estimate_tokens
from scenecall.content.schemas import INSTRUCTIONS
from scenecall.errors import ConfigError
from scenecall.helpers.yamltext import KeyPath
from scenecall.project.loading import Project
from scenecall.project.scenes import Scene
from scenecall.prompts import PromptRegistry
from scenecall.prompts.lock import Lock
from scenecall.prompts.model import Review


def review_prompts(registry: PromptRegistry, lock: Lock) -> Review:
    """Return what is wrong in the prompt files and the lock, apart from volatile prefixes."""
    review = Review([*map(str, registry.errors), *lock.violations(registry)])
    for prompt in registry.prompts:
        # A released version cannot be mended. If it works, it must not fail the check for ever.
        is_settled = lock.is_released(prompt) and not prompt.loses_its_input
        for mistake in prompt.mistakes:
            review.add(mistake, is_sure=not is_settled)
        review.notes += prompt.notes
    return review


def review_project(project: Project, review: Review) -> None:
    """Add what is wrong in the config, and in each prompt as it would be called."""
    document = project.builder.document
    mistakes, doubts = document.lookalikes()
    review.mistakes += mistakes
    review.notes += [*doubts, *project.price_warnings]
    for name, settings in project.config.scenes.items():
        for found in contradictions(settings.output_schema):
            place: KeyPath = ["scenes", name, "output_schema", *found.path]
            review.mistakes.append(document.locate(place, found.problem))

    scenes, failed_to_load = list(project.scenes.values()), set(project.prompts.errors)
    for name, scene in project.prompts_without_scene.items():
        if name in project.scenes or (isinstance(scene, ConfigError) and scene in failed_to_load):
            continue
        if isinstance(scene, Scene):
            scenes.append(scene)
        else:
            review.mistakes.append(f"The prompt '{name}' cannot be called: {scene}")
    for scene in scenes:
        for version in scene.versions:
            review.mistakes += _why_every_call_fails(project, version)
            if version.prompt.sends_images == "sometimes":
                review.notes += _no_route_takes_images(project, version)
        review.notes += _problems_of_later_versions(project, scene)


def without_repeats(messages: Iterable[str]) -> list[str]:
    """Return the messages without the lines that an earlier one has."""
    seen: set[str] = set()
    kept = []
    for message in messages:
        if lines := [line for line in dict.fromkeys(message.split("\n")) if line not in seen]:
            seen.update(lines)
            kept.append("\n".join(lines))
    return kept


def _why_every_call_fails(project: Project, scene: Scene) -> Iterator[str]:
    yield from map(str, scene.problems)
    prompt = scene.prompt
    instructions = INSTRUCTIONS + scene.output_schema if scene.output_schema else ""
    least, system = (
        estimate_tokens(prompt.fixed_text + instructions),
        estimate_tokens(prompt.system),
    )
    if exceeded := scene.settings.exceeded_input_limit(least, system):
        yield (
            f"{prompt.file}: with no input it is already about {exceeded[0]:,} tokens, "
            f"and scene '{scene.name}' has {exceeded[1]}."
        )
    if not any(project.config.route(name).filed for name in scene.routes):
        yield (
            f"{prompt.file}: no route of scene '{scene.name}' is in its provider's filed_models: "
            f"{', '.join(scene.routes)}."
        )
    if prompt.sends_images == "always":
        yield from _no_route_takes_images(project, scene)


def _no_route_takes_images(project: Project, scene: Scene) -> Iterator[str]:
    routes = [route for route in map(project.config.route, scene.routes) if route.filed]
    if routes and not any(route.image_tokens for route in routes):
        yield (
            f"{scene.prompt.file}: it has {{{{media}}}}, and no filed route of scene "
            f"'{scene.name}' takes an image. If one does, set its model's image_tokens."
        )


def _problems_of_later_versions(project: Project, scene: Scene) -> Iterator[str]:
    """Yield what would stop a draft that is not served yet."""
    if scene.settings.embeds:
        return
    prompt = scene.prompt
    versions = project.prompts.versions(prompt.id, prompt.variant)
    served = {version.prompt.version for version in scene.versions}
    loaded = {other.version for other in project.prompts.prompts if other.name == prompt.name}
    for version in versions[versions.index(prompt.version) + 1 :]:
        if version in served or version not in loaded:
            continue
        try:
            draft = project.builder.build_version(
                scene.name, scene.settings, version, prompt.variant
            )
            problems = list(_why_every_call_fails(project, draft))
        except ConfigError as error:
            problems = [str(error)]
        yield from (f"scene '{scene.name}' could not serve {version}. {p}" for p in problems)
