"""The OpenAPI description, made from the handlers' signatures and docstrings."""

import inspect
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import msgspec

from tunehound.client.web.responses import PATHS
from tunehound.client.web.routing import Endpoint
from tunehound.daemon.protocol.replies import Error


def describe(endpoints: Sequence[Endpoint]) -> dict[str, Any]:
    results = [Any if each.gives else each.types["return"] for each in endpoints]
    (error, *replies), components = msgspec.json.schema_components(
        [Error, *results],
        schema_hook=lambda _path: {"type": "string"},
        ref_template="#/components/schemas/{name}",
    )
    for schema in components.values():
        if "title" in schema.get("properties", ()):  # a song, whose paths guests do not get
            schema["required"] = [name for name in schema["required"] if name not in PATHS]
    paths: dict[str, dict[str, Any]] = {}
    for endpoint, reply in zip(endpoints, replies, strict=True):
        operation = _operation(endpoint, reply, error)
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "Tunehound", "version": version("tunehound")},
        "servers": [{"url": ".."}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(endpoint: Endpoint, reply: dict[str, Any], error: dict[str, Any]) -> dict[str, Any]:
    summary, _, details = (inspect.getdoc(endpoint.handler) or "").partition("\n\n")
    given = msgspec.json.schema(endpoint.parameters)["$defs"]["Parameters"]
    content = {endpoint.gives or "application/json": {"schema": reply}}
    operation = {
        "operationId": endpoint.handler.__name__,
        "summary": summary,
        "description": details,
        "tags": ["Guests too" if endpoint.guests else "The owner"],
        "parameters": [
            {
                "name": name,
                "in": "path" if f"{{{name}}}" in endpoint.path else "query",
                "required": name in given["required"],
                "schema": schema,
            }
            for name, schema in given["properties"].items()
        ],
        "responses": {
            "200": {"description": "Done", "content": content},
            "default": {
                "description": "Failed",
                "content": {"application/json": {"schema": error}},
            },
        },
    }
    if endpoint.takes:
        operation["requestBody"] = {"required": True, "content": {endpoint.takes: {}}}
    return operation
