"""The tools of an MCP server, as a caller asks for them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from typing import Any

from scenecall.content.tools import ApprovalRule, parameters_of
from scenecall.contract.agent_tools import with_approval
from scenecall.errors import InvalidInput
from scenecall.helpers.text import NAME
from scenecall.wire import AgentTool, McpSource

MAX_PREFIX_CHARACTERS = 32


@dataclass(frozen=True)
class McpTools:
    """The tools of a server that the workers' config has under `mcp_servers`.

    `only` and `approval` use the server's own names for its tools, without the prefix.
    """

    server: str
    """The server's name under `mcp_servers`."""
    _: KW_ONLY
    only: Sequence[str] | None = None
    """The tools to take. Default: all of them."""
    prefix: str = ""
    """Goes before each tool's name."""
    approval: bool | Sequence[str] | Mapping[str, ApprovalRule] = False
    """Which uses a person must approve. Give True for all, a list of tools, or a mapping of
    tools to their own rules."""
    timeout: timedelta = timedelta(minutes=1)
    """The time limit for each attempt."""
    attempts: int = 3
    """How often a tool is tried. Give 1 for tools that are not safe to repeat."""
    task_queue: str | None = None
    """The task queue of the workers that have this server. Default: the agent's."""

    def definition(self) -> Mapping[str, Any]:
        """Internal. Raise InvalidInput, since only an agent can list and run a server's tools."""
        raise InvalidInput(f"Only an agent can use the tools of MCP server '{self.server}'.")

    def source(self) -> McpSource:
        """Internal. Return these options as an agent carries them, or raise InvalidInput."""
        if not isinstance(self.server, str) or not NAME.fullmatch(self.server):
            raise InvalidInput("McpTools takes a server's name from `mcp_servers` in the config.")
        if self.only is not None and not (self.only and _is_names(self.only)):
            raise self._refusal("`only` is a list of one or more tools' names")
        if not isinstance(self.prefix, str) or len(self.prefix) > MAX_PREFIX_CHARACTERS:
            raise self._refusal(f"`prefix` is text of up to {MAX_PREFIX_CHARACTERS} characters")
        if not isinstance(self.timeout, timedelta) or self.timeout <= timedelta(0):
            raise self._refusal("`timeout` is a timedelta above 0")
        if self.attempts < 1:
            raise self._refusal("`attempts` is 1 or more")
        return McpSource(
            server=self.server,
            only=sorted(set(self.only or ())),
            prefix=self.prefix,
            approval=self.approval is True,
            rules=[self._rule(name, rule) for name, rule in sorted(self._rules().items())],
            timeout_seconds=self.timeout.total_seconds(),
            attempts=self.attempts,
            task_queue=self.task_queue,
        )

    def _rules(self) -> Mapping[str, ApprovalRule]:
        if isinstance(self.approval, bool):
            return {}
        if not _is_names(self.approval):
            raise self._refusal("`approval` is True, a list of tools' names, or a rule for each")
        if isinstance(self.approval, Mapping):
            return self.approval
        return dict.fromkeys(self.approval, True)

    def _rule(self, name: str, rule: ApprovalRule) -> AgentTool:
        if isinstance(rule, bool):
            reads = []
        elif isinstance(rule, Mapping):
            reads = list(rule)
        elif callable(rule):
            reads = [parameter.name for parameter in parameters_of(rule)]
        else:
            raise self._refusal(f"the approval of '{name}' is True, a mapping or an activity")
        return with_approval(AgentTool(name, reads), rule)

    def _refusal(self, rule: str) -> InvalidInput:
        return InvalidInput(f"In McpTools('{self.server}'), {rule}.")


def _is_names(given: object) -> bool:
    if isinstance(given, str) or not isinstance(given, Collection):
        return False
    return all(isinstance(name, str) for name in given)
