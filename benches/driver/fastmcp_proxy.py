"""FastMCP's proxy to one stdio server, at its best: every call shares one connected client."""

import asyncio
import logging
import sys

from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy


async def main():
    logging.disable(logging.INFO)
    async with Client(StdioTransport(sys.argv[1], [])) as client:
        await create_proxy(client).run_async(show_banner=False, log_level="ERROR")


asyncio.run(main())
