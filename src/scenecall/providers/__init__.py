"""How to ask each kind of provider, read its reply, and price it."""
