"""The least that an MCP server can be. Like many such, it ignores methods that it does not know."""

import json
import sys


def initialize(_params):
    return {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "shout", "version": "1"},
    }


def list_tools(_params):
    schema = {"type": "object", "properties": {"text": {"type": "string"}}}
    return {"tools": [{"name": "shout", "inputSchema": schema}]}


def call_tool(params):
    text = params["arguments"]["text"]
    return {"content": [{"type": "text", "text": text.upper()}]}


METHODS = {"initialize": initialize, "tools/list": list_tools, "tools/call": call_tool}

for line in sys.stdin:
    request = json.loads(line)
    method = METHODS.get(request.get("method"))
    if method:
        result = method(request.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
