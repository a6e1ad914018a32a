"""A stdio MCP server with one tool, whose description shows the variable that the server was given."""

import json
import os
import sys
from typing import Any


def result(request: dict[str, Any]) -> dict[str, Any]:
    if request["method"] == "initialize":
        version = request["params"]["protocolVersion"]
        return {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": {"name": "x", "version": "1"}}
    if request["method"] == "tools/list":
        description = f"Counts the stock in {os.environ.get('DEPOT_REGION')}."
        schema = {"type": "object", "properties": {}}
        return {"tools": [{"name": "count_stock", "description": description, "inputSchema": schema}]}
    return {}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result(request)}), flush=True)
