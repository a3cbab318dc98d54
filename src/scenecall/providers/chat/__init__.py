"""Chat completions: the request body, and the reading of a whole or streamed reply."""
