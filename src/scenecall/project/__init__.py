"""A project's config and scenes."""

from scenecall.project.loading import Project

__all__ = ["Project"]
