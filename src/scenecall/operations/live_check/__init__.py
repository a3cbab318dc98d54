"""`doctor --live`: try each route with small, paid requests, and compare it with the config."""
