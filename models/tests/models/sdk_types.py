"""Holds definitions and messages to the providers' own SDK types. Makes no client and no request."""

import json
import sys
from collections.abc import Iterator

import anthropic.types
import botocore.session
import botocore.validate
import google.genai.types
import jsonschema
import openai.types.chat
import openai.types.responses
import pydantic


def expanded(value):
    """pydantic checks an `Iterable` field only when it is read."""
    if isinstance(value, dict):
        return {key: expanded(item) for key, item in value.items()}
    if isinstance(value, (list, Iterator)):
        return [expanded(item) for item in value]
    return value


def typed(annotation):
    adapter = pydantic.TypeAdapter(annotation)

    def check(value):
        # A TypedDict drops the keys that it does not know.
        assert expanded(adapter.validate_python(value)) == value, f"unknown keys in {value}"

    return check


def bedrock(name):
    shape = botocore.session.get_session().get_service_model("bedrock-runtime").shape_for(name)
    return lambda value: botocore.validate.validate_parameters(value, shape)


def gemini(model):
    return lambda value: model.model_validate_json(json.dumps(value))


# For each format: the check of a tool, the check of a message, and the way to a tool's schema.
FORMATS = {
    "anthropic": (
        typed(anthropic.types.ToolParam),
        typed(anthropic.types.MessageParam),
        lambda tool: tool["input_schema"],
    ),
    "openai": (
        typed(openai.types.chat.ChatCompletionFunctionToolParam),
        typed(openai.types.chat.ChatCompletionMessageParam),
        lambda tool: tool["function"]["parameters"],
    ),
    "openai-responses": (
        typed(openai.types.responses.FunctionToolParam),
        typed(openai.types.responses.ResponseInputItemParam),
        lambda tool: tool["parameters"],
    ),
    "gemini": (
        gemini(google.genai.types.FunctionDeclaration),
        gemini(google.genai.types.Content),
        lambda tool: tool["parametersJsonSchema"],
    ),
    "bedrock": (bedrock("Tool"), bedrock("Message"), lambda tool: tool["toolSpec"]["inputSchema"]["json"]),
}


def refuses(check, value):
    try:
        check(value)
    except (AssertionError, pydantic.ValidationError, botocore.exceptions.ParamValidationError):
        return True
    return False


with open(sys.argv[1], encoding="utf-8") as file:
    requests = json.load(file)
schemas = set()
for name, (check_tool, check_message, schema_of) in FORMATS.items():
    for check, values in [(check_tool, requests[name]["tools"]), (check_message, requests[name]["messages"])]:
        assert refuses(check, {**values[-1], "made_up": 1}), f"the check of {name} lets anything pass"
        for value in values:
            check(value)
    schemas.update(json.dumps(schema_of(tool)) for tool in requests[name]["tools"])
for schema in schemas:
    jsonschema.Draft202012Validator.check_schema(json.loads(schema))
print(f"{len(schemas)} distinct schemas are valid JSON Schema 2020-12")
