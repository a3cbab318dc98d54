"""The work behind commands and pages."""
