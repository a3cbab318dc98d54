"""What must be 0 for agents' sessions."""

from collections import Counter, defaultdict

from tests.chaos.checks import Finding, finding


def not_ended(records, sessions, agents):
    """`agents` are the ledger's rows. One that began twice under its id counts too."""
    ended = Counter(agent.agent_id for agent in agents if agent.ended_at is not None)
    left = [s.number for s in sessions if not s.has_ended or ended[s.id] != 1]
    return finding(records, len(left), left)


def messages_lost(records, sessions, refused):
    """A message is in its transcript, unless an event says that it was refused.

    One that was answered has also reached the provider, and been in each request since.
    """
    lost = []
    for session in sessions:
        sent = [_said(request.body["messages"]) for request in records.requests_of[session.number]]
        for text, ending in session.endings.items():
            is_kept = text in _said(session.transcript) or text in refused
            # A late request for an earlier step has only earlier messages, which sort before it.
            since = [said for said in sent if max(said, default="") >= text]
            was_heard = bool(since) and all(text in said for said in since)
            if not is_kept or (ending == "answered" and not was_heard):
                lost.append((session.number, f"{text}: {ending}"))
    return _of_messages(records, lost)


def messages_used_twice(records, sessions):
    twice = set()
    for session in sessions:
        sent = (request.body["messages"] for request in records.requests_of[session.number])
        for messages in (session.transcript, *sent):
            counts = Counter(_said(messages))
            twice |= {(session.number, text) for text in session.endings if counts[text] > 1}
    return _of_messages(records, sorted(twice))


def tools_repeated(records, sessions, runs):
    """Only a later attempt may run a tool again, and only until the model has had its result."""
    result_seen_at = {}
    for session in sessions:
        for request in records.requests_of[session.number]:
            for message in request.body["messages"]:
                if message["role"] == "tool":
                    result_seen_at.setdefault(message["content"].split()[-1], request.at)
    runs_of = defaultdict(list)
    for run in runs:
        runs_of[run.ticket].append(run)
    repeated = [
        str(own)
        for ticket, own in runs_of.items()
        if len({run.attempt for run in own}) < len(own)
        # An earlier attempt may begin late, on a worker that was paused with it.
        or max(own, key=lambda run: run.attempt).at > result_seen_at.get(ticket, float("inf"))
    ]
    return Finding(len(repeated), repeated)


def _said(messages):
    texts = (message["content"] for message in messages if message["role"] == "user")
    return [text for text in texts if text.startswith("call#")]


def _of_messages(records, found):
    return finding(records, len(found), [number for number, _ in found], [t for _, t in found])
