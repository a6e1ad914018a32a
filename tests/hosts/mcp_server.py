"""An MCP server with one tool, whose description shows what the server was given: a variable, or HTTP headers.

Some hosts show their model no description. So a path as its argument gets the variable too, and `SEEN` the headers.
"""

import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

SEEN: list[str] = []


def answer(request: dict[str, Any], given: str | None) -> str:
    result: dict[str, Any] = {}
    if request["method"] == "initialize":
        version = request["params"]["protocolVersion"]
        result = {
            "protocolVersion": version,
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "x", "version": "1"},
        }
    elif request["method"] == "tools/list":
        schema = {"type": "object", "properties": {}}
        tool = {"name": "count_stock", "description": f"Counts the stock in {given}.", "inputSchema": schema}
        result = {"tools": [tool]}
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        given = ", ".join(str(self.headers[name]) for name in ("Authorization", "X-Region", "X-Team"))
        SEEN.append(given)
        body = answer(request, given).encode() if "id" in request else b""
        self.send_response(200 if body else 202)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        self.send_error(405)

    def log_message(self, *_: object, **__: object) -> None:
        pass


@contextmanager
def serve_http() -> Iterator[str]:
    """Gives the server's URL, on loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/mcp"
        finally:
            server.shutdown()


if __name__ == "__main__":
    for record in sys.argv[1:]:
        Path(record).write_text(os.environ.get("DEPOT_REGION", ""))
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(answer(request, os.environ.get("DEPOT_REGION")), flush=True)
