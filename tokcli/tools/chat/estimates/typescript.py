"""Writes functions as OpenAI's models are shown them: as types in a TypeScript-like namespace.

The form is that of harmony, which OpenAI publishes for gpt-oss, and the bills agree with it.
"""

from __future__ import annotations

from typing import Any

from tokcli.tools.chat.estimates.schemas import Inliner, compact_json
from tokcli.tools.chat.input.parts import as_list, as_object

_RENDERED = (
    *("type", "properties", "required", "description", "title", "items", "enum", "const"),
    *("anyOf", "oneOf", "allOf", "default", "$schema"),
)


class Namespace:
    """The functions of one request.

    Attributes:
        text: The declarations.
        constraints: The keywords that TypeScript has no place for, such as `minimum`, as JSON.

    >>> city = {"properties": {"city": {"type": "string"}}, "required": ["city"]}
    >>> weather = {"name": "weather", "description": "Today's.", "parameters": city}
    >>> print(Namespace([weather], Inliner()).text)
    // Today's.
    type weather = (_: {
    city: string,
    }) => any;
    <BLANKLINE>
    <BLANKLINE>
    """

    def __init__(self, functions: list[dict[str, Any]], inliner: Inliner) -> None:
        self._inliner = inliner
        self.constraints: list[str] = []
        self.text = "".join(map(self._function, functions))

    def _function(self, function: dict[str, Any]) -> str:
        for key in ("format", "output_schema"):  # a custom tool's grammar, and a result's type
            if function.get(key):
                self.constraints.append(compact_json(function[key]))
        schema = as_object(self._inliner.inlined(function.get("parameters")))
        written = self._type(schema)
        parameters = "" if written in ("object", "any") else f"_: {written}"
        if parameters and schema.get("description"):
            parameters = _comment(schema) + parameters
        heading = _comment({"description": function.get("namespace_description")})
        return f"{heading}{_comment(function)}type {function['name']} = ({parameters}) => any;\n\n"

    def _type(self, schema: dict[str, Any]) -> str:
        others = {key: value for key, value in schema.items() if key not in _RENDERED}
        if not isinstance(others.get("additionalProperties", {}), dict):
            del others["additionalProperties"]
        if others:
            self.constraints.append(compact_json(others))
        if "enum" in schema or "const" in schema:
            return " | ".join(map(compact_json, as_list(schema.get("enum", [schema.get("const")]))))
        names = [self._members(schema[key]) for key in ("anyOf", "oneOf", "allOf") if key in schema]
        if properties := as_object(schema.get("properties")):
            required = {name for name in as_list(schema.get("required")) if isinstance(name, str)}
            lines = (self._property(*pair, required) for pair in properties.items())
            names.append("{\n" + "".join(lines) + "}")
        elif "items" in schema:
            names.append(self._members(schema["items"]) + "[]")
        elif not names:
            names = [str(name).replace("integer", "number") for name in as_list(schema.get("type"))]
        return " | ".join(names) or "any"

    def _members(self, given: Any) -> str:
        return " | ".join(_comment(one) + self._type(one) for one in map(as_object, as_list(given)))

    def _property(self, name: str, given: Any, required: set[str]) -> str:
        schema = as_object(given)
        default = f" // default: {compact_json(schema['default'])}" if "default" in schema else ""
        mark = "" if name in required else "?"
        return f"{_comment(schema)}{name}{mark}: {self._type(schema)},{default}\n"


def _comment(described: dict[str, Any]) -> str:
    description = described.get("description")
    return "// " + str(description).replace("\n", "\n// ") + "\n" if description else ""
