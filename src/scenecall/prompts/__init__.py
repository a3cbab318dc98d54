"""Versioned prompt files, and the rule that their system prefix never moves."""

from scenecall.prompts.model import Finding, Prompt
from scenecall.prompts.registry import PromptRegistry

__all__ = ["Finding", "Prompt", "PromptRegistry"]
