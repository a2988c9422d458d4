"""The routes, a module for each part of the page. Their docstrings are the OpenAPI description."""
