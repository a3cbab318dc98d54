"""Everything that a user's program can depend on, as one fact to a line.

`python -m tests.surface` prints the list. A release records it under `tests/released/`.
"""

import asyncio
import contextlib
import dataclasses
import inspect
import re
import tempfile
import typing
from pathlib import Path

import typer
from pydantic import BaseModel
from temporalio.client import Client

import scenecall
from scenecall import cli, flows, pytest_plugin, testing
from scenecall.ledger.database import Database
from scenecall.project import Project
from scenecall.server.app import create_app

STARTER_CONFIG = Path(__file__).parents[1] / "scenecall.yaml"
PLAIN_VALUES = (str, bytes, int, float, bool, type(None))


def public_surface():
    parts = (python_names, commands, config_keys, routes, temporal_names, environment_variables)
    return sorted({fact for part in parts for fact in part()})


def python_names():
    for module in (scenecall, flows, testing):
        for name in module.__all__:
            yield from describe(f"{module.__name__}.{name}", getattr(module, name))
    # Users get these from a method, and never import them.
    blocking = scenecall.BlockingScenes
    for method in (scenecall.Scenes.agent, blocking.handle, blocking.agent):
        returned = typing.get_origin(inspect.signature(method).return_annotation)
        yield from describe(returned.__name__, returned)
    for name, value in vars(pytest_plugin).items():
        if type(value).__name__ == "FixtureFunctionDefinition":
            yield f"fixture {name}"


def describe(name, value):
    if (inspect.getdoc(value) or "").startswith("Internal."):
        return
    yield f"python {name}"
    if inspect.isfunction(value):
        yield from arguments(name, value)
    elif inspect.isclass(value):
        ours = [base for base in value.__mro__ if base.__module__.startswith("scenecall")]
        yield from (f"python {name} is a {base.__name__}" for base in ours[1:])
        # The constructors of these take internal objects: users get them from `connect`.
        if not name.endswith(("Scenes", "Handle", "BlockingAgent")) and "__init__" in vars(value):
            yield from arguments(name, value.__init__)
        for base in ours:
            assigned = re.findall(r"self\.([a-z]\w*)(?=[^=\n(]* = )", inspect.getsource(base))
            yield from (f"python {name}.{attribute}" for attribute in assigned)
            for member in [*vars(base), *inspect.get_annotations(base)]:
                if not member.startswith("_") or member.endswith(("enter__", "exit__")):
                    yield from describe(f"{name}.{member}", vars(base).get(member))


def arguments(name, function):
    if inspect.iscoroutinefunction(function):
        yield f"python {name} is awaited"
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, parameter in enumerate(parameters):
        if typing.get_origin(parameter.annotation) is typing.Unpack:
            (options,) = typing.get_args(parameter.annotation)
            yield from (f"python {name}({option})" for option in options.__annotations__)
            continue
        yield f"python {name}({parameter.name})"
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            yield f"python {name}({parameter.name}) at position {position}"
        if parameter.default is not parameter.empty:
            yield f"python {name}({parameter.name}) is optional"
        if isinstance(parameter.default, PLAIN_VALUES):
            yield f"python {name}({parameter.name}) defaults to {parameter.default!r}"


def commands(command=None, name="scenecall"):
    command = command or typer.main.get_command(cli.app)
    yield f"command {name}"
    for parameter in command.params:
        for flag in [*parameter.opts, *parameter.secondary_opts]:
            yield f"command {name} {flag}"
            if not parameter.required:
                yield f"command {name} {flag} is optional"
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from commands(subcommand, f"{name} {word}")


def config_keys(annotation=None, path="config "):
    annotation = annotation or typing.get_type_hints(Project)["config"]
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        for key, field in annotation.model_fields.items():
            yield f"{path}{key}"
            if not field.is_required():
                yield f"{path}{key} is optional"
            yield from config_keys(field.annotation, f"{path}{key}.")
    else:
        for inner in typing.get_args(annotation):
            if inner is not None:
                yield from config_keys(inner, path)


def routes():
    app = create_app(None, None)
    description = app.openapi()
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            yield f"route {method.upper()} {path}"
            for parameter in operation.get("parameters", ()):
                yield f"route {method.upper()} {path} takes {parameter['name']}"
    for name, schema in description["components"]["schemas"].items():
        yield from (f"body {name}.{field}" for field in schema.get("properties", ()))
    for router in (scenecall.server.dashboard.router, scenecall.server.operating.probes):
        # Only our own pages post the forms, so no program depends on them.
        pages = (route for route in routes_of(router) if "GET" in route.methods)
        yield from (f"route GET {route.path_format}" for route in pages)


def routes_of(router):
    for route in router.routes:
        inner = getattr(route, "original_router", None)
        yield from routes_of(inner) if inner else [route]


def temporal_names():
    client = asyncio.run(Client.connect("127.0.0.1:1", lazy=True))  # It never connects.
    with contextlib.ExitStack() as stack:
        directory = stack.enter_context(tempfile.TemporaryDirectory())
        database = stack.enter_context(contextlib.closing(Database(f"sqlite:///{directory}/db")))
        simulator = stack.enter_context(testing.Simulator())
        project = simulator.stand_in_for(Project.load(STARTER_CONFIG))
        plugin = scenecall.ScenecallPlugin(project, database)
        served = plugin.configure_worker({"task_queue": "queue", "client": client})
    for activity in served["activities"]:
        definition = getattr(activity, "__temporal_activity_definition")
        if definition.name.startswith("scenecall."):  # The others are the starter's tools.
            yield from payloads(f"activity {definition.name}", definition)
    for workflow in served["workflows"]:
        definition = getattr(workflow, "__temporal_workflow_definition")
        yield from payloads(f"workflow {definition.name}", definition)
        for group in ("signals", "queries", "updates"):
            for name, handler in getattr(definition, group).items():
                yield from payloads(f"workflow {definition.name} {group} {name}", handler)


def payloads(name, definition):
    yield name
    arguments = definition.arg_types or ()
    if run := getattr(definition, "run_fn", None):  # It may take a dict, annotated with its class.
        *arguments, _ = typing.get_type_hints(run, include_extras=True).values()
    for argument in arguments:
        yield from payload_fields(f"{name} takes ", argument)
    yield from payload_fields(f"{name} gives ", getattr(definition, "ret_type", None))


def payload_fields(path, annotation):
    """By the fields' names alone, since a history holds no class names."""
    if not (isinstance(annotation, type) and dataclasses.is_dataclass(annotation)):
        for inner in typing.get_args(annotation):
            yield from payload_fields(path, inner)
        return
    hints = typing.get_type_hints(annotation, include_extras=True)
    for field in dataclasses.fields(annotation):
        yield f"{path}{field.name}"
        if isinstance(field.default, PLAIN_VALUES):
            yield f"{path}{field.name} defaults to {field.default!r}"
        yield from payload_fields(f"{path}{field.name}.", hints[field.name])


def environment_variables():
    for path in Path(scenecall.__file__).parent.rglob("*.py"):
        names = re.findall(r'"((?:SCENECALL|LLM)_[A-Z_]+|[A-Z]+_API_KEY)"', path.read_text("utf-8"))
        yield from (f"variable {name}" for name in names)


if __name__ == "__main__":
    print(*public_surface(), sep="\n")
