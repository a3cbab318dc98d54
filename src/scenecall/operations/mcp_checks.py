"""The doctor's check of an MCP server: connect to it as a worker would, and list its tools."""

import asyncio

from scenecall import mcp_client
from scenecall.errors import ConfigError, InvalidInput, Unavailable
from scenecall.operations.checks import Check
from scenecall.project import Project
from scenecall.wire import McpSource

LIST_SECONDS = 20


async def check_server(project: Project, name: str) -> Check:
    settings = project.config.mcp_servers[name]
    try:
        server = mcp_client.server_for(name, settings, project.path)
    except ConfigError as error:
        return Check("mcp", "failed", f"MCP server '{name}' cannot be used: {error}")
    from scenecall.mcp_client import listing

    try:
        async with asyncio.timeout(settings.start_timeout_seconds + LIST_SECONDS):
            listed = await server.list_tools()
    except TimeoutError:
        return Check("mcp", "failed", f"MCP server '{name}' did not list its tools in time.")
    except (Unavailable, InvalidInput) as error:
        return Check("mcp", "failed", str(error))
    finally:
        await server.close()
    try:
        chosen, left_out = listing.choose(McpSource(name), listed)
    except InvalidInput as error:  # An agent that takes only some of its tools may still work.
        return Check("mcp", "warning", str(error))
    names = ", ".join(str(tool.mcp_name) for tool in chosen.tools)
    detail = server.without_secrets("\n".join([f"'{name}' has the tools {names}", *left_out]))
    return Check("mcp", "warning" if left_out else "ok", detail)
