"""Write the last events of an agent that has ended while the ledger was away."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

from scenecall import wire
from scenecall.activities.agents import AgentActivities
from scenecall.wire import AgentNews

LONGEST_OUTAGE = timedelta(days=7)


@workflow.defn(name=wire.SCENE_AGENT_EVENTS, sandboxed=False)
class SceneAgentEvents:
    @workflow.run
    async def run(self, news: AgentNews) -> None:
        await workflow.execute_activity_method(
            AgentActivities.record,
            news,
            start_to_close_timeout=timedelta(seconds=30),
            schedule_to_close_timeout=LONGEST_OUTAGE,
            retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=5)),
        )
