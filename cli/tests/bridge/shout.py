"""The least that an MCP server can be. Like many such, it ignores methods that it does not know."""

import json
import sys

SHOUT = {"name": "shout", "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}}}
METHODS = {
    "initialize": lambda _: {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "shout", "version": "1"},
    },
    "tools/list": lambda _: {"tools": [SHOUT]},
    "tools/call": lambda call: {"content": [{"type": "text", "text": call["arguments"]["text"].upper()}]},
}

for request in map(json.loads, sys.stdin):
    if method := METHODS.get(request.get("method")):
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": method(request.get("params"))}), flush=True)
