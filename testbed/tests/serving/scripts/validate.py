"""Checks lines of [request's method, message] against an MCP schema, and prints their number."""

import json
import sys

import jsonschema

RESULTS = {
    "initialize": "InitializeResult",
    "server/discover": "DiscoverResult",
    "subscriptions/listen": "SubscriptionsListenResult",
    "ping": "EmptyResult",
    "tools/list": "ListToolsResult",
    "tools/call": "CallToolResult",
    "prompts/list": "ListPromptsResult",
    "prompts/get": "GetPromptResult",
    "resources/list": "ListResourcesResult",
    "resources/templates/list": "ListResourceTemplatesResult",
    "resources/read": "ReadResourceResult",
    "completion/complete": "CompleteResult",
}

with open(sys.argv[1]) as file:
    schema = json.load(file)
section = "$defs" if "$defs" in schema else "definitions"
validator = jsonschema.validators.validator_for(schema)


def check(value, name):
    validator({**schema, "$ref": f"#/{section}/{name}"}).validate(value)


lines = sys.stdin.readlines()
for method, message in map(json.loads, lines):
    check(message, "JSONRPCMessage")
    if "method" in message:
        check(message, "ServerRequest" if "id" in message else "ServerNotification")
    elif "result" in message:
        is_paused = message["result"].get("resultType") == "input_required"
        check(message["result"], "InputRequiredResult" if is_paused else RESULTS[method])
print(len(lines))
