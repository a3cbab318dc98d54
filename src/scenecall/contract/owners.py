"""A call's flow and tenant, as the values of search attributes."""

import json

FLOW_ATTRIBUTE = "SceneFlow"
TENANT_ATTRIBUTE = "SceneTenant"

_MAX_CHARACTERS = 255
"""The width of a keyword in Temporal's SQL stores."""
_MAX_BYTES = 2000
"""Over 2 KiB, Temporal refuses the command that sets the value."""


def owners(flow: str | None, tenant: str | None) -> dict[str, str]:
    """Return the two values by attribute name, without any that Temporal would refuse."""
    given = {FLOW_ATTRIBUTE: flow, TENANT_ATTRIBUTE: tenant}
    return {
        name: value
        for name, value in given.items()
        if value and len(value) <= _MAX_CHARACTERS and len(json.dumps(value)) <= _MAX_BYTES
    }
