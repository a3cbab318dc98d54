"""Each side makes the same request. `caller` gives a function from a text to its answer."""
