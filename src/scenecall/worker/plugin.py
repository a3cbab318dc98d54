"""The Temporal plugin that makes a worker serve scenes."""

import asyncio
import contextlib
import functools
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from temporalio.plugin import SimplePlugin
from temporalio.worker import Plugin, Worker, WorkerConfig, WorkflowRunner
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner

from scenecall.activities.agents import AgentActivities
from scenecall.activities.attempt import AttemptActivity
from scenecall.activities.batches import BatchActivities
from scenecall.activities.embedding import EmbeddingActivities
from scenecall.activities.feedback import FeedbackActivity
from scenecall.activities.gate import GateActivities
from scenecall.activities.plan import PlanActivity
from scenecall.activities.recorded_answer import RecordedAnswerActivity
from scenecall.activities.refusal import RefusalActivity
from scenecall.activities.tool_results import ToolResults
from scenecall.calls.context import WorkerContext
from scenecall.errors import ConfigError, SceneError
from scenecall.helpers.proxies import proxy_for
from scenecall.ledger import schema
from scenecall.ledger.database import Database
from scenecall.project import Project, rollout
from scenecall.providers.prices import chinese_holidays
from scenecall.providers.transport import Transport
from scenecall.runtime import codec, converter, namespace
from scenecall.runtime.home import Home
from scenecall.worker import limits
from scenecall.worker.child_state import AllowLooks, ChildStateActivity
from scenecall.worker.declared_tools import add_declared_tools, add_threads_if_needed
from scenecall.worker.fleet import Fleet
from scenecall.worker.local_retries import EndLocalRetriesInTime
from scenecall.worker.maintenance import Maintenance
from scenecall.worker.mcp_servers import McpServers
from scenecall.worker.passing_on import PassingOn
from scenecall.worker.plain_requests import RefusePlainRequests
from scenecall.worker.tool_interceptors import ToolContexts, ToolWorkflows
from scenecall.workflows.agent.late_events import SceneAgentEvents
from scenecall.workflows.agent.workflow import SceneAgent
from scenecall.workflows.batch import SceneBatch
from scenecall.workflows.embedding import SceneEmbedding, SceneVectors
from scenecall.workflows.feedback import SceneFeedback
from scenecall.workflows.scene_call import SceneCall

HEARTBEAT_INTERVAL = timedelta(seconds=3)
"""A tool hears of a cancellation only in the reply to a heartbeat."""

WORKFLOWS: list[type] = [
    *(SceneCall, SceneAgent, SceneAgentEvents, SceneBatch),
    *(SceneEmbedding, SceneVectors, SceneFeedback),
]


class ScenecallPlugin(SimplePlugin):
    """Makes a worker serve scenes. Give it to a worker, a replayer, or the client they use.

    With `serve=False`, a worker only runs flows that call scenes on another task queue, and needs
    no config, database or key. If it is given a project, it serves that one's MCP servers.
    """

    def __init__(
        self,
        project: Project | None = None,
        database: Database | None = None,
        *,
        serve: bool = True,
    ) -> None:
        super().__init__(
            "scenecall",
            workflows=WORKFLOWS if serve else None,
            interceptors=[ToolResults(), AllowLooks(), ToolWorkflows()],
            workflow_runner=_pass_through,
            # Temporal would take an uncaught one for a bug, and retry the task for ever.
            workflow_failure_exception_types=[SceneError],
        )
        self._project, self._database, self._serve = project, database, serve
        self._contexts: dict[str, WorkerContext] = {}
        self._fleets: dict[str, Fleet] = {}
        self._mcp_servers: dict[str, McpServers] = {}

    def configure_worker(self, config: WorkerConfig) -> WorkerConfig:
        if any(config["task_queue"] == fleet.side_queue for fleet in self._fleets.values()):
            return config  # A client that has this plugin gives it to the side worker too.
        config = super().configure_worker(config)
        config["client"] = client = converter.with_encoded_failures(config["client"])
        others = [each for each in config.get("activities", []) if not _is_look(each)]
        if self._project and not self._serve:
            others += self._mcp_activities(self._project, config["task_queue"])
        if not (self._serve or others) and self._is_last_plugin(config):
            config["no_remote_activities"] = True  # It must not take other workers' activities.
        config["activities"] = [*others, ChildStateActivity().look]
        config["interceptors"] = [*config.get("interceptors", []), ToolContexts(client)]
        if not self._serve:
            return config
        context = self._open()
        add_declared_tools(config, context.project)
        limits.set_defaults(config)
        add_threads_if_needed(config, limits.ACTIVITY_SLOTS)
        if not config.get("graceful_shutdown_timeout"):  # A request cut short is paid for twice.
            timeouts = (s.settings.attempt_timeout_seconds for s in context.project.scenes.values())
            config["graceful_shutdown_timeout"] = timedelta(seconds=max(timeouts, default=60) + 5)
        attempts = AttemptActivity(
            context, limits.local_attempt_slots(config), config["graceful_shutdown_timeout"]
        )
        gate, batches = GateActivities(context), BatchActivities(context)
        agents = AgentActivities(context)
        config["activities"] = [
            *config.get("activities", []),
            *(PlanActivity(context).plan, attempts.attempt),
            *(gate.gate, gate.close, gate.flow_spend, batches.page, batches.record),
            RecordedAnswerActivity(context).find,
            RefusalActivity(context).record,
            *(agents.record, agents.unfinished, agents.earlier_attempts),
            *(agents.check_arguments, agents.arguments_match, agents.tagged_spend),
            FeedbackActivity(context).record,
            *(EmbeddingActivities(context).divide, EmbeddingActivities(context).read),
            *self._mcp_activities(context.project, config["task_queue"]),
        ]
        self._contexts[config["task_queue"]] = context
        fleet = Fleet(context, client, config["task_queue"])
        self._fleets[config["task_queue"]] = fleet
        config["interceptors"] = [
            *config["interceptors"],
            PassingOn(context, fleet),
            EndLocalRetriesInTime(),
        ]
        if context.project.config.client_factory and client.data_converter.payload_codec:
            config["interceptors"] = [*config["interceptors"], RefusePlainRequests()]
        identity = codec.identity_with_sample_now(client, config.get("identity") or client.identity)
        config["identity"] = namespace.worker_identity(
            identity, fleet.project_id, context.ledger_id
        )
        if slots := config.get("max_concurrent_activities"):
            context.waiting_room.capacity = max(1, int(slots * limits.WAITING_SHARE_OF_SLOTS))
        config["max_heartbeat_throttle_interval"] = min(
            HEARTBEAT_INTERVAL, config.get("max_heartbeat_throttle_interval", HEARTBEAT_INTERVAL)
        )
        return config

    async def run_worker(self, worker: Worker, next: Callable[[Worker], Awaitable[None]]) -> None:
        async with contextlib.AsyncExitStack() as stack:
            if servers := self._mcp_servers.get(worker.task_queue):
                stack.push_async_callback(servers.close)
            if (context := self._contexts.get(worker.task_queue)) is None:
                await next(worker)
                return
            if self._database is None:
                stack.callback(context.database.close)
            for transport in context.transports.values():
                stack.push_async_callback(transport.close)
            maintenance = Maintenance(context, worker.client, worker.task_queue)
            await maintenance.before_serving()
            stack.callback(asyncio.create_task(maintenance.run()).cancel)
            fleet = self._fleets[worker.task_queue]
            side_worker = functools.partial(_side_worker, worker, context, fleet.side_queue)
            stack.push_async_callback(
                _stop, asyncio.create_task(fleet.serve_side_queue(side_worker))
            )
            stack.callback(context.cancellations.close)
            stack.callback(context.waiting_room.close)
            await next(worker)

    def _mcp_activities(self, project: Project, task_queue: str) -> list[Callable[..., object]]:
        self._mcp_servers[task_queue] = McpServers(project)
        return self._mcp_servers[task_queue].activities()

    def _is_last_plugin(self, config: WorkerConfig) -> bool:
        """Return whether no plugin follows, which could still add activities."""
        of_client = [p for p in config["client"].config()["plugins"] if isinstance(p, Plugin)]
        return [self, *of_client, *config.get("plugins", [])][-1] is self

    def _open(self) -> WorkerContext:
        project = self._project or Project.load()
        project.log_findings()
        require_keys(project)
        chinese_holidays(datetime.now(UTC).year)  # Slow once; better now than under a lock.
        database = self._database or Database(Home(project.path).database_url())
        ledger_id = schema.prepare(database, project.config.currency)
        with database.transaction() as tx:
            rollout.prepare(tx, project)
        transports = {}
        for name, settings in project.config.providers.items():
            with contextlib.suppress(ConfigError):  # No scene needs its key, but a call may ask.
                transports[name] = Transport(settings)
        return WorkerContext(project, database, ledger_id, transports)


def _is_look(activity: object) -> bool:
    return getattr(activity, "__func__", None) is ChildStateActivity.look


def _side_worker(main: Worker, context: WorkerContext, side_queue: str) -> Worker:
    """Return a worker that plans calls and makes attempts as `main` does, on its side queue."""
    config = main.config(active_config=True)
    return Worker(
        main.client,
        task_queue=side_queue,
        activities=[
            PlanActivity(context).plan,
            AttemptActivity(context).attempt,
            EmbeddingActivities(context).divide,
        ],
        interceptors=config["interceptors"],
        identity=config["identity"],
        max_concurrent_activities=config["max_concurrent_activities"] or limits.ACTIVITY_SLOTS,
        max_heartbeat_throttle_interval=config["max_heartbeat_throttle_interval"],
        graceful_shutdown_timeout=config["graceful_shutdown_timeout"],
    )


async def _stop(task: asyncio.Task[None]) -> None:
    """Cancel the task and wait for it. A cancelled worker lets its requests finish."""
    task.cancel()
    await asyncio.wait([task])
    if not task.cancelled():
        task.result()


def require_keys(project: Project) -> None:
    """Raise ConfigError if a filed route has no API key, or a bad proxy. Others send nothing."""
    for route in (route for route in project.routes if route.filed):
        proxy_for(route.settings.url)
        try:
            route.settings.api_keys()
        except ConfigError as error:
            raise ConfigError(
                f"Provider '{route.provider}' needs an API key, and {error}. "
                "To try scenes with no key, pass --simulate to `scenecall call`, `chat` or `dev`."
            ) from None


def _pass_through(runner: WorkflowRunner | None) -> WorkflowRunner:
    """Return a runner whose sandbox does not import this package again for every workflow."""
    runner = runner or SandboxedWorkflowRunner()
    if isinstance(runner, SandboxedWorkflowRunner):
        return replace(
            runner, restrictions=runner.restrictions.with_passthrough_modules("scenecall")
        )
    return runner
