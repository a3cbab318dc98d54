"""Finding, starting and joining the servers that a project runs on."""
