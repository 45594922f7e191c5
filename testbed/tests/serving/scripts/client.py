"""Lists and calls with the Python SDK. Arguments: the server's program, and its URL."""

import asyncio
import sys

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult


async def answer(_context, _question):
    return ElicitResult(action="accept", content={"cups": 2})


async def main():
    for server in [StdioServerParameters(command=sys.argv[1]), sys.argv[2]]:
        for mode in ["legacy", "auto"]:
            async with Client(server, mode=mode, elicitation_callback=answer) as client:
                listing = await client.list_tools()
                assert "lab__add" in [tool.name for tool in listing.tools]
                total = await client.call_tool("lab__add", {"left": 1, "right": 2})
                await client.call_tool("lab__wrap", {"content": [None]})
                await client.call_tool("lab__maybe", {})
                order = await client.call_tool("lab__order", {"drink": "tea"})
                result = total.structured_content["result"]
                print(client.protocol_version, result, order.content[0].text)


asyncio.run(main())
