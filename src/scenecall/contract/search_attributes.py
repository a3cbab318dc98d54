"""The search attributes by which people find calls in Temporal."""

from collections.abc import Mapping

from temporalio.common import SearchAttributeKey, SearchAttributePair

from scenecall.contract.owners import FLOW_ATTRIBUTE, TENANT_ATTRIBUTE

SCENE = SearchAttributeKey.for_keyword("SceneName")
PROVIDER = SearchAttributeKey.for_keyword("SceneProvider")
OUTCOME = SearchAttributeKey.for_keyword("SceneOutcome")
FLOW = SearchAttributeKey.for_keyword(FLOW_ATTRIBUTE)
TENANT = SearchAttributeKey.for_keyword(TENANT_ATTRIBUTE)

BASIC = (SCENE, PROVIDER, OUTCOME)
OWNERS = (FLOW, TENANT)
"""A namespace that was set up for release 0.1.0 lacks these."""


def pairs(values: Mapping[str, str]) -> list[SearchAttributePair[str]]:
    return [SearchAttributePair(SearchAttributeKey.for_keyword(k), v) for k, v in values.items()]
