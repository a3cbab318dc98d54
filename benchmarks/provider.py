"""The simulator, as a process of its own. For each line that it reads, it prints its totals."""

import re
import sys

from scenecall.testing import Reply, Simulator


def reply(body):
    """A request says in its text how slow and how long its answer is to be."""
    asked = dict(re.findall(r"(delay|words|gap)=([\d.]+)", str(body["messages"][-1])))
    text = "word " * int(asked.get("words", 20))
    return Reply(text, delay=float(asked.get("delay", 0)), chunk_delay=float(asked.get("gap", 0)))


if __name__ == "__main__":
    with Simulator(prices={"flat": ("2", "2", "8")}) as simulator:
        simulator.always(reply, "openai")
        print(simulator.url("openai"), flush=True)
        for _ in sys.stdin:
            print(len(simulator.requests), simulator.bill, flush=True)
