#!/usr/bin/env python3
"""Check every request body of the conformance suite against the official SDKs' types.

    pip install anthropic openai google-genai ollama
    scripts/sdk-types.py

Each field must be one that the SDK declares, with a value of its type, and each
required field must be there. The fields that other servers add to Chat
Completions have no SDK; they are listed below and left out.
"""
import base64
import collections.abc
import enum
import json
import os
import subprocess
import sys
import tempfile
import types
from collections import Counter
from importlib.metadata import version
from pathlib import Path
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    NotRequired,
    Required,
    Union,
    cast,
    get_args,
    get_origin,
)

import pydantic
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from google.genai import types as gemini
from ollama._types import ChatRequest
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from typing_extensions import get_type_hints, is_typeddict


class GeminiRequest(pydantic.BaseModel):
    """The SDK has a type for each part of this body, and assembles them in code."""

    contents: list[gemini.Content]
    systemInstruction: gemini.Content | None = None
    generationConfig: gemini.GenerationConfig | None = None
    tools: list[gemini.Tool] | None = None
    toolConfig: gemini.ToolConfig | None = None


REQUEST_TYPES: dict[str, Any] = {
    "anthropic": MessageCreateParamsStreaming,
    "completions": CompletionCreateParamsStreaming,
    "responses": ResponseCreateParamsStreaming,
    "gemini": GeminiRequest,
    "ollama": ChatRequest,
}
UNDECLARED = {
    "completions": {
        "reasoning_content",
        "reasoning",
        "thinking",
        "enable_thinking",
        "thinking_budget",
        "cache_control",
    },
    # The server's own Go types have these; its Python client does not yet.
    "ollama": {"truncate", "shift", "id", "tool_call_id"},
}


class Field(NamedTuple):
    """A field that an SDK declares."""

    kind: Any
    required: bool


def declared_fields(kind: Any) -> dict[str, Field] | None:
    """Return a record type's fields by their names on the wire, or None for any other type."""
    fields = {}
    if is_typeddict(kind):
        for name, hint in get_type_hints(kind, include_extras=True).items():
            origin = cast(object, get_origin(hint))
            fields[name] = Field(hint, origin is Required)
        return fields
    if isinstance(kind, type) and issubclass(kind, pydantic.BaseModel):
        for name, field in kind.model_fields.items():
            fields[field.alias or name] = Field(field.annotation, field.is_required())
        return fields
    return None


def is_scalar_of(value: Any, kind: Any) -> bool:
    if issubclass(kind, enum.Enum):
        return value in [member.value for member in kind]
    if kind is bytes:
        return isinstance(value, str) and bool(base64.urlsafe_b64decode(value))
    if kind is float:
        return isinstance(value, (int, float))
    return isinstance(value, kind)


def record_faults(value: dict[str, Any], fields: dict[str, Field], path: str, undeclared: set[str]) -> list[str]:
    found = []
    for name, field in fields.items():
        if field.required and name not in value:
            found.append(f"{path}.{name} is missing")
    for name, item in value.items():
        if name in fields:
            found += faults(item, fields[name].kind, f"{path}.{name}", undeclared)
        elif name not in undeclared:
            found.append(f"{path}.{name} is not declared")
    return found


def faults(value: Any, kind: Any, path: str, undeclared: set[str]) -> list[str]:
    """List the ways in which a value, found at path, is not of a type."""
    origin = get_origin(kind)
    args = get_args(kind)
    wrong = [f"{path}: {json.dumps(value)[:60]} is not {str(kind)[:80]}"]
    if kind in (Any, object):
        return []
    if origin in (Required, NotRequired, Annotated):
        return faults(value, args[0], path, undeclared)
    if origin in (Union, types.UnionType):
        # The choice with the fewest faults is the one that was meant.
        by_choice = [faults(value, choice, path, undeclared) for choice in args]
        return min(by_choice, key=len)
    if origin is Literal:
        return [] if value in args else wrong
    if origin in (dict, collections.abc.Mapping):
        return [] if isinstance(value, dict) else wrong
    if origin is not None:  # every other generic type is a kind of list
        if not isinstance(value, list):
            return wrong
        found = []
        for item in value:
            found += faults(item, args[0], path + "[]", undeclared)
        return found

    fields = declared_fields(kind)
    if fields is None:
        return [] if is_scalar_of(value, kind) else wrong
    if isinstance(value, str) and kind.__name__ == "Image":  # Ollama's is sent as its one field
        return []
    if not isinstance(value, dict):
        return wrong
    return record_faults(value, fields, path, undeclared)


def request_faults(protocol: str, request: dict[str, Any]) -> list[str]:
    if "tools" in request:
        # OpenRouter's own tools, whose types have a colon, have no SDK either.
        request["tools"] = [tool for tool in request["tools"] if ":" not in tool.get("type", "")]
    return faults(request, REQUEST_TYPES[protocol], protocol, UNDECLARED.get(protocol, set()))


def main() -> int:
    checked: Counter[str] = Counter()
    found: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["go", "test", "-count=1", "./internal/provider"],
            check=True,
            cwd=Path(__file__).parent.parent,
            env={**os.environ, "EXARCH_TEST_BODIES": folder},
        )
        for body in Path(folder).iterdir():
            protocol, _, _ = body.name.partition("-")
            checked[protocol] += 1
            found.update(request_faults(protocol, json.loads(body.read_text())))

    sdks = ("anthropic", "openai", "google-genai", "ollama")
    print(", ".join(f"{sdk} {version(sdk)}" for sdk in sdks))
    print("bodies checked:", dict(checked))
    for fault, times in found.most_common():
        print(f"{times:4} {fault}")
    every_protocol_checked = len(checked) == len(REQUEST_TYPES)
    return 0 if every_protocol_checked and not found else 1


if __name__ == "__main__":
    sys.exit(main())
