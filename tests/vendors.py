"""Routes of each kind, for tests that need no Temporal."""

import json

from scenecall.calls.context import WorkerContext
from scenecall.project import Project
from scenecall.providers.routes import ProviderConfig, resolve_route
from scenecall.providers.transport import Transport
from tests.calls import PRICE

DOUBAO = "doubao-seed-2-1-lite-260915"


def route_of(kind, model, provider=None, **options):
    models = {model: {"price": PRICE, **options}}
    settings = ProviderConfig(kind=kind, models=models, **provider or {})
    return resolve_route(f"p/{model}", {"p": settings}, "CNY")


def serve(calls, kind, model, *, options=None, provider=None, prompt="{{text}}", **scene):
    """Give the `calls` fixture a scene `ask` on `p/model`, in that kind's simulated dialect.

    Provider `p` also has the model `spare`, with a scene of that name. `other/flat` has no limits.
    """
    url = calls._simulator.url
    own = {"kind": kind, "base_url": url(kind), "api_key_env": None}
    own |= {"models": {model: options or {}, "spare": {"price": PRICE}}}
    own |= {"filed_models": [model, "spare"], **(provider or {})}
    flat = {"price": PRICE, "image_tokens": 400}
    other = {"kind": "openai", "base_url": url("openai"), "models": {"flat": flat}}
    scenes = {
        "ask": {"prompt": "ask", "routes": [f"p/{model}"], **scene},
        "spare": {"prompt": "ask", "routes": ["p/spare"]},
    }
    config = {"budget": {"daily": 10}, "providers": {"p": own, "other": other}, "scenes": scenes}
    (calls._root / "prompts" / "ask.prompt").write_text(prompt)
    (calls._root / "scenecall.yaml").write_text(json.dumps(config))
    project = Project.load(calls._root / "scenecall.yaml")
    transport = Transport(project.config.providers["p"])
    calls._stack.push_async_callback(transport.close)
    # Only `p` is ever attempted.
    transports = {"p": transport, "other": transport}
    calls.context = WorkerContext(project, calls.database, calls.context.ledger_id, transports)
