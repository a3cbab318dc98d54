"""Serving scenes: the plugin, the worker process, and its maintenance."""
