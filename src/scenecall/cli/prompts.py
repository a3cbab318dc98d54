"""`scenecall prompts`"""

from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from scenecall.cli.options import AsJson, InputJson, read_input
from scenecall.cli.output import note, say, say_json
from scenecall.errors import ConfigError

if TYPE_CHECKING:
    from scenecall.prompts import PromptRegistry

app = typer.Typer(help="Check and render prompt files.", no_args_is_help=True)


@app.command()
def check(as_json: AsJson = False) -> None:
    """Check every prompt, bound to a scene or not. Exits 1 on a finding."""
    from scenecall.config import config_path
    from scenecall.project import Project

    registry = _registry()
    findings = [finding for prompt in registry.prompts for finding in prompt.findings]
    errors = [str(error) for error in registry.errors]
    if not errors and config_path().exists():
        scenes = Project.load().scenes.values()
        errors = [problem for scene in scenes if (problem := scene.oversized_prefix)]
    checked = len(registry.prompts) + len(registry.errors)
    if as_json:
        say_json({"checked": checked, "findings": list(map(asdict, findings)), "errors": errors})
    else:
        for line in (*errors, *map(str, findings)):
            say(line)
        say(f"Prompts checked: {checked}. Problems: {len(errors) + len(findings) or 'none'}.")
    if errors or findings:
        raise typer.Exit(1)


@app.command()
def render(prompt_id: str, version: str, input: InputJson = "{}", as_json: AsJson = False) -> None:
    """Print the messages that a prompt makes of an input. Sends nothing."""
    prompt = _registry().get(prompt_id, version)
    messages = prompt.render(read_input(input))
    for finding in prompt.findings:
        note(str(finding))
    if as_json:
        say_json(messages)
    else:
        say("\n\n".join(f"[{message['role']}]\n{message['content']}" for message in messages))


def _registry() -> "PromptRegistry":
    from scenecall.config import config_path
    from scenecall.prompts import PromptRegistry

    directory = config_path().parent / "prompts"
    if not directory.is_dir():
        raise ConfigError(f"There is no directory {directory}. Run `scenecall init` to make one.")
    return PromptRegistry(directory)
