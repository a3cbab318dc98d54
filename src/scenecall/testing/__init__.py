"""A simulated provider, for tests and for trying scenecall with no key."""

from scenecall.simulator.http import Received
from scenecall.simulator.provider import Simulator
from scenecall.simulator.script import Behaviour, Reply, failure
from scenecall.testing.environment import SceneEnvironment
from scenecall.testing.tools import as_tool

__all__ = ["Behaviour", "Received", "Reply", "SceneEnvironment", "Simulator", "as_tool", "failure"]
