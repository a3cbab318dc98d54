"""The search attributes by which people find calls in Temporal."""

import json
from collections.abc import Mapping

from temporalio.common import SearchAttributeKey, SearchAttributePair

SCENE = SearchAttributeKey.for_keyword("SceneName")
PROVIDER = SearchAttributeKey.for_keyword("SceneProvider")
OUTCOME = SearchAttributeKey.for_keyword("SceneOutcome")
FLOW = SearchAttributeKey.for_keyword("SceneFlow")
TENANT = SearchAttributeKey.for_keyword("SceneTenant")

BASIC = (SCENE, PROVIDER, OUTCOME)
OWNERS = (FLOW, TENANT)
"""A namespace that was set up for release 0.1.0 lacks these."""

_MAX_CHARACTERS = 255
"""The width of a keyword in Temporal's SQL stores."""
_MAX_BYTES = 2000
"""Over 2 KiB, Temporal refuses the command that sets the value."""


def owners(flow: str | None, tenant: str | None) -> dict[str, str]:
    """Return the two values by attribute name, without any that Temporal would refuse."""
    given = {FLOW.name: flow, TENANT.name: tenant}
    return {
        name: value
        for name, value in given.items()
        if value and len(value) <= _MAX_CHARACTERS and len(json.dumps(value)) <= _MAX_BYTES
    }


def pairs(values: Mapping[str, str]) -> list[SearchAttributePair[str]]:
    return [SearchAttributePair(SearchAttributeKey.for_keyword(k), v) for k, v in values.items()]
