"""The `scenecall prompts` commands."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenecall.cli import promotion
from scenecall.cli.options import (
    AsJson,
    InputJson,
    MessagesJson,
    Simulate,
    Variant,
    read_input,
    read_messages,
)
from scenecall.cli.output import note, say, say_json, say_table, write_file
from scenecall.errors import ConfigError, Unavailable

if TYPE_CHECKING:
    from scenecall.project import Project
    from scenecall.project.scenes import Scene
    from scenecall.prompts import PromptRegistry
    from scenecall.prompts.lock import Lock

app = typer.Typer(help="Check, render, release and compare prompts.", no_args_is_help=True)

PromptId = Annotated[str, typer.Argument(metavar="ID", help="The prompt's id.")]
Version = Annotated[
    str | None, typer.Argument(help="The version. Default: the flat file, or the highest.")
]


@app.command()
def check(as_json: AsJson = False) -> None:
    """Check every prompt, bound to a scene or not. Exits 1 on a finding."""
    from scenecall.project import Project, checking
    from scenecall.project.config_file import config_path

    registry = _registry()
    findings = list(dict.fromkeys(f for prompt in registry.prompts for f in prompt.findings))
    review = checking.review_prompts(registry, _lock())
    if config_path().exists():
        try:
            checking.review_project(project := Project.load(), review)
            review.mistakes += _mistakes_in_agents(project)
        except ConfigError as error:
            if not review.mistakes:
                raise
            if not any(str(known) in str(error) for known in registry.errors):
                review.mistakes.append(str(error))
    errors, notes = map(checking.without_repeats, (review.mistakes, review.notes))
    checked = len(registry.prompts) + len(registry.errors)
    if as_json:
        found = list(map(asdict, findings))
        say_json({"checked": checked, "findings": found, "errors": errors, "notes": notes})
    else:
        for line in (*errors, *map(str, findings), *(f"Note: {remark}" for remark in notes)):
            say(line)
        say(f"Prompts checked: {checked}. Problems: {len(errors) + len(findings) or 'none'}.")
    if errors or findings:
        raise typer.Exit(1)


def _mistakes_in_agents(project: "Project") -> list[str]:
    if project.config.agents:
        from scenecall.client.declared_agents import load_agents

        try:
            load_agents(project)
        except ConfigError as error:
            return [str(error)]
    return []


@app.command()
def render(
    prompt_id: PromptId,
    version: Version = None,
    input: InputJson = "{}",
    messages: MessagesJson = "[]",
    variant: Variant = None,
    as_json: AsJson = False,
) -> None:
    """Print the messages that a prompt makes of an input. Sends nothing."""
    from scenecall.content.messages import text_of
    from scenecall.content.schemas import INSTRUCTIONS
    from scenecall.contract.requests import valid_messages

    prompt = _registry().get(prompt_id, version, variant)
    instructions = INSTRUCTIONS + prompt.output_schema if prompt.output_schema else ""
    made = prompt.render(read_input(input), valid_messages(read_messages(messages)), instructions)
    for remark in (*prompt.mistakes, *prompt.findings, *prompt.notes):
        note(str(remark))
    if as_json:
        say_json(made)
    else:
        say("\n\n".join(f"[{m['role']}]\n{text_of(m, '[image]').strip()}" for m in made))


@app.command("list")
def list_(simulate: Simulate = False, as_json: AsJson = False) -> None:
    """List every version, whether it is released, and the scenes that serve it."""
    from scenecall.project.config_file import config_path

    registry, lock = _registry(), _lock()
    served = _served_versions(simulate) if config_path().exists() else []
    records = [
        {
            "prompt": prompt.name,
            "version": prompt.version,
            "state": "changed"
            if lock.violation(prompt)
            else ("released" if lock.is_released(prompt) else "draft"),
            "hash": prompt.content_hash[:12],
            "scenes": ", ".join(
                dict.fromkeys(
                    scene.name
                    + (" (canary)" if scene.track == "canary" else " (pinned)" if scene.pin else "")
                    for scene in served
                    if scene.prompt.source == prompt.source
                )
            ),
            "file": prompt.file,
        }
        for prompt in registry.prompts
    ]
    for error in registry.errors:
        note(str(error))
    if as_json:
        say_json(records)
    elif records:
        say_table(list(records[0]), ([value or None for value in r.values()] for r in records))


@app.command()
def diff(
    prompt_id: PromptId,
    old: Annotated[str, typer.Argument(help="The version to compare with.")],
    new: Version = None,
) -> None:
    """Show how two versions differ, with their partials."""
    from scenecall.prompts.difference import difference

    registry = _registry()
    before, after = registry.get(prompt_id, old), registry.get(prompt_id, new)
    say("\n".join(difference(before, after)) or "They are the same.")
    if before.system != after.system:
        note("The system prefix differs, so the provider's cache will start cold.")


@app.command()
def new(prompt_id: PromptId) -> None:
    """Start the next version, as a copy of the highest."""
    from scenecall.helpers.text import NAME, NAME_RULE

    if not NAME.fullmatch(prompt_id):
        raise ConfigError(f"A prompt's id is {NAME_RULE}.")
    registry = _registry()
    text, suffix, version = '{{role "system"}}\n\n{{role "user"}}\n{{text}}\n', ".prompt", "v1"
    if versions := registry.versions(prompt_id):
        numbered = [p for p in registry.prompts if p.id == prompt_id and p.source.version]
        latest = max(numbered, key=lambda p: versions.index(p.version), default=None)
        latest = latest or registry.get(prompt_id)
        text, suffix = (
            latest.source.text,
            ".txt" if latest.file.lower().endswith(".txt") else suffix,
        )
        version = latest.source.version or version
        while version in versions:
            version = _after(version)
    path = registry.directory / prompt_id / f"{version}{suffix}"
    write_file(path, text)
    say(f"Wrote {path}")


@app.command()
def release(prompt_id: PromptId, version: Version = None, variant: Variant = None) -> None:
    """Record a version's hash in prompts.lock. From then on it cannot change."""
    prompt, lock = _registry().get(prompt_id, version, variant), _lock()
    mistakes = () if lock.is_released(prompt) and not lock.violation(prompt) else prompt.mistakes
    if prompt.findings or mistakes:
        say("\n".join(map(str, (*mistakes, *prompt.findings))))
        say("Not released.")
        raise typer.Exit(1)
    lock.release(prompt)
    say(f"Released {prompt.name} {prompt.version}. Commit {lock.path}.")


app.command()(promotion.compare)
app.command()(promotion.promote)


def _served_versions(simulate: bool) -> list["Scene"]:
    """Return every version that is served: by the config, and by the ledger if there is one."""
    from scenecall.operations.ledger_view import open_ledger_view
    from scenecall.project import Project, serving
    from scenecall.runtime.home import Home

    project = Project.load()
    home = Home(project.path, simulate).simulated_if_dev_is()
    try:
        if home.has_ledger:
            with open_ledger_view(project.config, home.database_url()) as ledger:
                project = serving.project_now(ledger.tx, project)
    except (ConfigError, Unavailable) as error:
        note(f"Pins are not shown. {error}")
    return [scene for scene in project.versions if not scene.lacks_its_pin]


def _after(version: str) -> str:
    match = re.fullmatch(r"(.*?)([0-9]+)", version)
    return f"{match[1]}{int(match[2]) + 1:0{len(match[2])}}" if match else f"{version}-2"


def _registry() -> "PromptRegistry":
    """Load the prompts without their scenes, so that a broken prompt reports its own error."""
    from scenecall.project.config_file import config_path, load_config
    from scenecall.project.loading import load_prompts
    from scenecall.prompts import PromptRegistry

    path = config_path()
    if path.exists():
        return load_prompts(path, *load_config(path))
    if not (directory := Path(path.parent, "prompts")).is_dir():
        raise ConfigError(f"There is no directory {directory}. Run `scenecall init` to make one.")
    return PromptRegistry(directory)


def _lock() -> "Lock":
    from scenecall.project.config_file import config_path
    from scenecall.prompts.lock import FILE_NAME, Lock

    return Lock(config_path().with_name(FILE_NAME))
