"""A server whose one tool answers with the bytes of a file, after putting in the call's ID."""

import json
import pathlib
import re
import sys

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "replay", "version": "1"},
    },
    "ping": {},
    "tools/list": {"tools": [{"name": "send", "inputSchema": {"type": "object"}}]},
}


def reply_to(request):
    method = request["method"]
    if method == "tools/call":
        recorded = pathlib.Path(request["params"]["arguments"]["file"]).read_bytes()
        return re.sub(rb'"request-\d+"', lambda _: json.dumps(request["id"]).encode(), recorded)
    reply = {"jsonrpc": "2.0", "id": request["id"]}
    if method in RESULTS:
        reply["result"] = RESULTS[method]
    else:
        reply["error"] = {"code": -32601, "message": "Method not found"}
    return json.dumps(reply).encode()


for line in sys.stdin.buffer:
    message = json.loads(line)
    if "id" in message and "method" in message:
        sys.stdout.buffer.write(reply_to(message) + b"\n")
        sys.stdout.buffer.flush()
