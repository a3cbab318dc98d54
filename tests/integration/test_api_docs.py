"""/docs and openapi.json, held against what the server really does."""

import asyncio
import json
import os
import subprocess

import jsonschema
import pytest
from playwright.async_api import expect

from scenecall.server.app import create_app
from tests.deployment import CITY, FLAT, PROMPT, http_client

PROMPTS = {
    "typed": """---
input:
  schema:
    order(object): {id: integer, note: string}
    tone(enum): ["it's <formal>", casual]
    language: string, to answer in
    extra?: string
  default: {language: 中文}
---
{{order.id}} {{order.note}} {{tone}} {{language}} {{extra}}""",
    "untyped": "{{customer.name}} {{#each items}}{{this.title}}{{/each}} {{media url=photo}}",
    "bare": '{{role "system"}}Be kind.',
}


def add_scenes(deployment):
    deployment.config["providers"]["other"]["models"]["flat"]["image_tokens"] = 100
    deployment.scene(routes=[FLAT], output_schema=CITY)
    deployment.config["scenes"]["vectors"] = {"kind": "embedding", "routes": [FLAT]}
    for name, text in PROMPTS.items():
        deployment.write(f"prompts/{name}/v1.prompt", text)
        deployment.scene(name, prompt=name, routes=[FLAT])


def closed(schema):
    """The schema, refusing any field that it does not describe."""
    if isinstance(schema, list):
        return list(map(closed, schema))
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return {"additionalProperties": False} | inner if "properties" in schema else inner


def test_every_response_has_a_schema_that_says_something():
    api = create_app(None, None).openapi()
    vague = [
        f"{method} {path} {media_type}"
        for path, methods in api["paths"].items()
        for method, route in methods.items()
        for status, reply in route["responses"].items()
        if status != "204"
        for media_type, body in reply.get("content", {"nothing": {}}).items()
        if media_type != "text/plain" and "$ref" not in json.dumps(body.get("schema"))
    ]
    assert vague == []
    named = {part.split('"')[0] for part in json.dumps(api).split("#/components/schemas/")[1:]}
    assert named <= api["components"]["schemas"].keys()


@pytest.mark.long
async def test_each_scenes_examples_run_as_they_are_shown(
    page, serve_dashboard, deployment, monkeypatch, capsys
):
    add_scenes(deployment)
    await deployment.start()
    url = await serve_dashboard()
    monkeypatch.setenv("SCENECALL_TOKEN", "token-a")

    await page.goto(f"{url}/docs")
    await expect(page.locator("[id^=scene-]")).to_have_count(0)
    await page.get_by_role("link", name="Give yours").click()
    await expect(page.locator("[id^=scene-]")).to_have_count(5)
    for name in deployment.config["scenes"]:
        curl, python = await page.locator(f"#scene-{name} .example pre").all_inner_texts()
        done = await asyncio.to_thread(
            subprocess.run, ["sh", "-c", curl], env=os.environ, capture_output=True, text=True
        )
        assert json.loads(done.stdout).get("model") == name, done.stdout
        capsys.readouterr()
        await asyncio.to_thread(exec, python, {})
        assert float(capsys.readouterr().out.splitlines()[-1]) > 0
    assert deployment.outcomes() == ["ok"] * 10

    async def row(section, field):
        found = page.locator(f"#{section} tr").filter(has=page.get_by_text(field, exact=True))
        return " ".join((await found.inner_text()).split())

    assert await row("scene-typed", "order.id") == "order.id integer Required."
    assert 'Default: "中文". to answer in' in await row("scene-typed", "language")
    assert await row("scene-ask", "city") == "city string Required."
    assert await row("Attempt", "latency_ms") == (
        "latency_ms integer or null Present, but may be null."
    )
    await expect(page.locator("#routes-Calls")).to_contain_text("Events: CallEvent")
    await page.set_viewport_size({"width": 390, "height": 800})
    assert await page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.long
async def test_replies_are_as_described_and_scenes_are_shown_only_to_their_tokens(
    serve_dashboard, deployment, simulator
):
    add_scenes(deployment)
    deployment.write("prompts/ask/v2.txt", PROMPT + "More.")
    deployment.scene("plain", routes=[FLAT], canary={"version": "v2", "percent": 1})
    await deployment.start()
    url = await serve_dashboard(SCENECALL_WEBHOOK_URL=simulator.url("openai"))
    clients = (http_client(url, token) for token in (None, "token-a", "token-op"))
    nobody, tenant, operator = [await deployment.stack.enter_async_context(c) for c in clients]
    api = closed((await nobody.get("/openapi.json")).json())

    async def check(method, route, body=None, content=None, **names):
        http = operator if "operator" in route else tenant
        reply = await http.request(method, route.format(**names), json=body, content=content)
        assert reply.is_success, reply.text
        media_type = reply.headers["content-type"].split(";")[0]
        described = api["paths"][route][method]["responses"][str(reply.status_code)]["content"]
        lines = reply.text.splitlines()
        events = [line[6:] for line in lines if line.startswith("data: {")]
        values = list(map(json.loads, events or [reply.text]))
        schema = described[media_type]["schema"] | {"components": api["components"]}
        for value in values:
            jsonschema.Draft202012Validator(schema).validate(value)
        return values[0]

    call = await check("post", "/v1/calls", {"scene": "plain", "input": {"text": "x"}})
    for route in ("/events", "", "/attempts"):
        await check("get", "/v1/calls/{call_id}" + route, **call)
    await check("post", "/v1/operator/calls/{call_id}/golden-case", **call)
    await check("get", "/v1/models")
    await check("get", "/readyz")
    await check("post", "/v1/embeddings", {"model": "vectors", "input": "x"})
    function = {"name": "look", "parameters": {"type": "object"}}
    chat = {"messages": [{"role": "user", "content": "x"}]}
    for route, asked, tool in [
        ("/v1/chat/completions", chat, {"function": function}),
        ("/v1/responses", {"input": "x"}, function),
    ]:
        for stream in (False, True):
            for tools in (None, [{"type": "function", **tool}]):
                body = asked | {"model": "plain", "stream": stream, "tools": tools}
                await check("post", route, body)

    scene = "/v1/operator/scenes/{scene}"
    await check("put", scene + "/canary", {"percent": 5}, scene="plain")
    await check("put", scene + "/pin", {"version": "v1"}, scene="plain")
    await check("put", scene, {"paused": True}, scene="bare")
    await check("put", "/v1/operator/cap", {"amount": 5, "tenant": "acme"})
    await check("put", "/v1/operator/breakers/{provider}", {"open": True}, provider="glm")
    await check("get", "/v1/operator/status")
    await check("get", "/v1/operator/balances")
    await check("post", "/v1/operator/alerts/test", {})
    bill = simulator.export_bill("openai")
    await check("post", "/v1/operator/bills/{provider}", content=bill, provider="other")
    made = await check("post", "/v1/operator/tokens", {"name": "one", "scenes": ["typed"]})
    await check("get", "/v1/operator/tokens")

    async def scenes_seen(token):
        async with http_client(url, token) as http:
            text = (await http.get("/docs")).text + (await http.get("/openapi.json")).text
        return [word for word in ("scene-typed", "casual", "untyped", "scene-ask") if word in text]

    assert await scenes_seen(None) == await scenes_seen("wrong") == []
    assert await scenes_seen(made["token"]) == ["scene-typed", "casual"]
    assert len(await scenes_seen("token-a")) == 4
