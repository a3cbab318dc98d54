"""The routes that speak OpenAI's protocols, for stock clients and frameworks."""
