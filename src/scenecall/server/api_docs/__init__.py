"""The API's description: the page at /docs, and the schemas of replies in openapi.json."""
