"""The tools that the flows use."""
