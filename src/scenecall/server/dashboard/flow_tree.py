"""One page of a flow's calls, arranged under the agents and child flows that made them."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from scenecall.ledger import call_lists, flow_calls
from scenecall.ledger.database import Row, Transaction
from scenecall.server.dashboard.paging import CallPage


class Part(NamedTuple):
    at: datetime
    kind: Literal["call", "approval", "turn", "branch"]
    item: "Row | Branch"


@dataclass
class Branch:
    """A workflow, with what it did in the page's time."""

    name: str
    agent: Row | None = None
    first_call: Row | None = None
    totals: Row | None = None
    """Of its own calls, on every page."""
    has_tools: bool = False
    """With no `agent`, it may be an agent that 0.1.0 ran."""
    parts: list[Part] = field(default_factory=list)


def read(tx: Transaction, flow: str, owner: str | None, shown: CallPage) -> Branch:
    names = {call.parent_flow for call in shown.calls if call.parent_flow}
    agents = flow_calls.agents_named(tx, names, flow)
    root = Branch(flow)
    branches: dict[str, Branch] = {}
    for call in shown.calls:
        agent, name = flow_calls.agent_of(call, agents), call.parent_flow
        branch = root
        if agent or name not in (None, flow):
            key = agent.agent_key if agent else name
            branch = branches.setdefault(key, Branch(name, agent, call))
        branch.parts.append(Part(call.created_at, "call", call))
        branch.has_tools |= bool(call.has_tools and name)

    for approval in flow_calls.approvals_asked(tx, branches, shown.period):
        branches[approval.agent_key].parts.append(Part(approval.asked_at, "approval", approval))
    for event in flow_calls.events(tx, branches, ["turn_end"], shown.period):
        branches[event.agent_key].parts.append(Part(event.created_at, "turn", event))

    in_flow = flow_calls.in_flow(flow, owner)
    totals = call_lists.totals_by_parent(tx, in_flow & flow_calls.made_by(*names))
    for branch in branches.values():
        branch.totals = totals[branch.name]
        if branch.agent and sum(agent.agent_id == branch.name for agent in agents) > 1:
            own = flow_calls.made_in(flow_calls.time_of(tx, branch.agent), branch.name)
            branch.totals = call_lists.totals(tx, in_flow & own)
    _nest(root, list(branches.values()))
    return root


def _nest(root: Branch, branches: list[Branch]) -> None:
    """Put each branch in the nearest one above it, and all parts in order of time."""
    for index, branch in enumerate(branches):
        # Only a branch that began before it, so that tags cannot make a cycle.
        above = [other for other in branches[:index] if _is_below(branch, other)]
        (above[-1] if above else root).parts.append(Part(branch.parts[0].at, "branch", branch))
    for branch in (root, *branches):
        branch.parts.sort(key=lambda part: part.at)


def _is_below(branch: Branch, other: Branch) -> bool:
    """An agent names its tools' workflows under its id, and tags their calls with its key."""
    if branch.name.startswith(f"{other.name}/"):
        return True
    tags = branch.first_call.tags if branch.first_call else {}
    uses = [use.rpartition("/")[0] for name, use in tags.items() if name.startswith("tool_use_")]
    return other.agent is not None and other.agent.agent_key in uses
