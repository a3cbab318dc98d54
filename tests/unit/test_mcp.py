import json
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import mcp
import mcp_types as types
import pydantic
import pytest
from mcp.server import Server
from temporalio import activity

from scenecall import ConfigError, InvalidInput, McpTools, SubAgent, mcp_client, wire
from scenecall.contract.agents import build_agent_request, identity_of
from scenecall.contract.options import build_request
from scenecall.contract.versions import read_request
from scenecall.mcp_client import listing, results, server
from scenecall.project.mcp_servers import McpServerConfig
from tests import manual

AMOUNT = {"type": "object", "properties": {"amount": {"type": "integer"}}}
BROKEN = {"type": "object", "properties": {"a": {"$ref": "#/nowhere"}}}


@activity.defn
async def is_large(amount: int) -> bool:
    return amount > 100


def tool(name, schema=AMOUNT):
    return types.Tool(name=name, input_schema=schema)


def choose(tools, **options):
    return listing.choose(McpTools("shop", **options).source(), tools)


def test_names_are_made_fit_and_distinct_in_any_order():
    names = ["a.b", "a_b", "a/b", "c.d", "退款", "查询", "x" * 70 + "1", "x" * 70 + "2"]
    chosen, left_out = choose([tool(name) for name in names])
    given = {each.mcp_name: each.name for each in chosen.tools}

    assert (given["a_b"], given["c.d"], left_out) == ("a_b", "c_d", [])
    assert len(set(given.values())) == len(names)
    assert choose([tool(name) for name in reversed(names)])[0] == chosen


def test_a_refused_schema_leaves_out_only_its_own_tool():
    chosen, (why,) = choose([tool("bare", {"type": "object"}), tool("broken", BROKEN)])
    (definition,) = json.loads(chosen.definitions)
    assert definition["function"]["parameters"] == {"type": "object", "properties": {}}
    assert [each.name for each in chosen.tools] == ["bare"]
    assert "'broken'" in why and "#/nowhere" in why


@pytest.mark.parametrize(
    ("approval", "asks"),
    [(True, [True, True]), (["b"], [False, True]), ({"a": is_large, "b": False}, [True, False])],
)
def test_approvals_reach_their_tools(approval, asks):
    chosen, _ = choose([tool("a"), tool("b")], approval=approval, prefix="p_")
    assert [each.approval for each in chosen.tools] == asks
    assert (chosen.tools[0].approval_activity == "is_large") == isinstance(approval, dict)


@pytest.mark.parametrize(
    ("tools", "options", "cause"),
    [
        ([tool("a")], {"only": ["b"]}, "no tool 'b', which `only` names. It has: a"),
        ([tool("a")], {"approval": {"b": False}}, "no tool 'b', which `approval`"),
        ([tool("a")], {"approval": {"a": {"amuont": {"minimum": 1}}}}, "reads 'amuont'"),
        ([tool("a", {"type": "object"})], {"approval": {"a": is_large}}, "reads 'amount'"),
        ([tool("a"), tool("b", BROKEN)], {"only": ["a", "b"]}, "cannot be used"),
        ([tool(f"t{n}") for n in range(129)], {}, "129 tools. Choose up to 128"),
        ([tool("a", AMOUNT | {"title": "x" * 500_000})], {}, "the limit is 500,000"),
        ([], {}, "has no tools"),
        ([], {"only": "a"}, "`only` is a list"),
        ([], {"only": []}, "`only` is a list"),
        ([], {"approval": "a"}, "`approval` is True"),
        ([], {"approval": is_large}, "`approval` is True"),
        ([], {"approval": {"a": None}}, "approval of 'a'"),
        ([], {"timeout": timedelta(0)}, "`timeout`"),
        ([], {"attempts": 0}, "`attempts`"),
    ],
)
def test_mistakes_are_named(tools, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        choose(tools, **options)


def test_only_an_agent_takes_them():
    with pytest.raises(InvalidInput, match="Only an agent"):
        build_request("ask", {}, None, {"tools": [McpTools("shop")]})


def test_servers_and_their_approvals_count_in_an_agents_identity():
    def identity(*tools):
        request = build_agent_request("ask", {}, None, {"tools": tools})
        sent = json.loads(json.dumps(wire.without_defaults(request)))
        assert identity_of(read_request(wire.AgentRequest, sent)) == identity_of(request)
        return identity_of(request)

    rules = [False, True, ["a"], {"a": is_large}, {"a": {"amount": {"minimum": 1}}}]
    kinds = [McpTools("shop", approval=rule) for rule in rules]
    kinds += [McpTools("other"), McpTools("shop", only=["a"]), McpTools("shop", prefix="p")]
    kinds += [SubAgent("ask", "", tools=[kind]) for kind in kinds]
    assert len({identity(), *map(identity, kinds)}) == len(kinds) + 1
    assert identity(kinds[0], kinds[5]) == identity(kinds[5], kinds[0])


def text(words):
    return {"type": "text", "text": words}


def resource(**contents):
    return {"type": "resource", "resource": {"uri": "file:///a", **contents}}


@pytest.mark.parametrize(
    ("content", "more", "expected"),
    [
        ([text("a"), text("b")], {}, "a\nb"),
        ([], {}, "[The tool returned nothing.]"),
        ([text("no")], {"isError": True}, "Error: no"),
        ([], {"structuredContent": {"城": 1}}, '{"城": 1}'),
        ([text('{ "n": 1 }')], {"structuredContent": {"n": 1}}, '{ "n": 1 }'),
        ([text("1")], {"structuredContent": {"result": 1}}, "1"),
        ([text("Found.")], {"structuredContent": {"n": 1}}, 'Found.\n{"n": 1}'),
        ([resource(text="hi")], {}, "[Resource file:///a]\nhi"),
        ([resource(blob="aGk=")], {}, "[Resource file:///a, not shown: binary data, 2 bytes]"),
        ([{"type": "resource_link", "name": "A", "uri": "x:a"}], {}, "[Link to A, at x:a]"),
    ],
)
def test_results_become_text(content, more, expected):
    result = types.CallToolResult.model_validate({"content": content, **more})
    assert results.text_of(result) == expected


async def test_every_page_is_read_but_not_for_ever(monkeypatch):
    async def list_tools(context, params):
        page = int(params.cursor or 0) if params else 0
        following = str(page + 1) if page < 2 else None
        return types.ListToolsResult(tools=[tool(f"t{page}")], next_cursor=following)

    async with mcp.Client(Server("paged", on_list_tools=list_tools), cache=None) as client:
        assert [each.name for each in await server._all_tools(client)] == ["t0", "t1", "t2"]
        monkeypatch.setattr(server, "MAX_PAGES", 2)
        with pytest.raises(InvalidInput, match="does not end"):
            await server._all_tools(client)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "either a command or a url"),
        ({"command": "x", "url": "http://localhost"}, "either a command or a url"),
        ({"command": "x", "headers": {"A": "b"}}, "with a command has no headers"),
        ({"url": "http://localhost", "env": {}}, "with a url has no env"),
        ({"url": "localhost:80"}, "begins with https://"),
        ({"url": "http://localhost", "headers": {"A:": "b"}}, "not a header's name"),
        ({"url": "${ODD_VALUE}"}, "does not begin with https://"),
        ({"url": "http://localhost", "headers": {"A": "${ODD_VALUE}"}}, "header A holds"),
        ({"command": "x", "args": ["${UNSET_VALUE}"]}, "UNSET_VALUE is not set"),
    ],
)
def test_bad_settings(settings, cause, monkeypatch):
    monkeypatch.setenv("ODD_VALUE", "two\nlines")
    with pytest.raises((pydantic.ValidationError, ConfigError), match=cause):
        McpServerConfig(**settings).filled()


def test_the_settings_are_documented():
    assert manual.first_column("mcp", "Servers") == McpServerConfig.model_fields.keys()


def test_without_the_extra_the_fix_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(ConfigError, match=r"scenecall\[mcp\]"):
        mcp_client.server_for("shop", McpServerConfig(command="x"), Path("scenecall.yaml"))


def test_the_sdk_is_imported_only_for_a_server():
    code = (
        "import sys, scenecall.flows, scenecall.operations.doctor; "
        "from scenecall import McpTools, run_worker; "
        "print({'mcp', 'mcp_types'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
