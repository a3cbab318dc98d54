"""The rules of a call, from its plan to its settlement. Nothing here knows Temporal."""
