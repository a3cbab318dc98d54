"""A worker that was frozen writes an agent's old news when it wakes."""

import contextlib

from scenecall.ledger import agents, schema
from scenecall.ledger.database import Database
from scenecall.wire import AgentLabels, AgentNews, NewEvent

AGENT = AgentLabels(
    key="a.1", agent_id="a", scene="s", flow="a", tenant=None, user=None, keep_open=True, asked_at=0
)


def test_old_news_takes_back_neither_an_end_nor_a_conversation(tmp_path):
    def record(event, conversation):
        with database.transaction() as tx:
            agents.record(tx, AgentNews(AGENT, [event], conversation, []), store_text=True)
            row = agents.read(tx, AGENT.key)
        return row.ended_at is not None, row.conversation

    with contextlib.closing(Database(f"sqlite:///{tmp_path / 'ledger.db'}")) as database:
        schema.prepare(database, "CNY")
        first = NewEvent("message", "1", {"text": "hi"})
        record(first, "early")
        record(NewEvent("end", "", {"cost_nanos": 0}), "last")

        assert record(first, "early") == (True, "last")
        assert record(NewEvent("message", "2", {"text": "wait"}), "last") == (False, "last")
        assert record(first, "early") == (False, "last")
