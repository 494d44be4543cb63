"""An MCP server over stdio. Its refusal looks like a success, but for `isError`."""

import json

from helpers import token
from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, TextContent

server = MCPServer("ledger")


@server.tool()
def entry(key: str) -> CallToolResult:
    body = {"entry": key} | ({"password": token()} if key == "secret" else {})
    return CallToolResult(content=[TextContent(type="text", text=json.dumps(body))], is_error=key == "refused")


if __name__ == "__main__":
    server.run()
