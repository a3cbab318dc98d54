"""Calling scenes from a service."""
