"""A simulated provider, for tests and for trying scenecall with no key."""

from scenecall.testing.environment import SceneEnvironment
from scenecall.testing.http import Received
from scenecall.testing.script import Behaviour, Reply, failure
from scenecall.testing.simulator import Simulator

__all__ = ["Behaviour", "Received", "Reply", "SceneEnvironment", "Simulator", "failure"]
