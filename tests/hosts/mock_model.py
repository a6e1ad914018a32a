"""A mock model on loopback. It records what it is asked, and answers from a script."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prompt import Prompt
from replies import BY_PATH_ENDING, Call

# Gives the model's next tool call, or None to end its turn.
Script = Callable[[Prompt], Call | None]


def in_order(*answers: Call | None) -> Script:
    left = iter(answers)
    return lambda _: next(left, None)


@dataclass
class Model:
    url: str = ""
    prompts: list[Prompt] = field(default_factory=list)


@contextmanager
def serve(script: Script, has_tools: bool = True) -> Iterator[Model]:
    model = Model()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = self.path.partition("?")[0]
            reply = next((reply for ending, reply in BY_PATH_ENDING.items() if path.endswith(ending)), None)
            if reply is None:
                return self.send_error(404)
            prompt, call = Prompt(json.loads(body)), None
            if prompt.declarations or not has_tools:  # Side requests, for titles and routing, offer no tools.
                model.prompts.append(prompt)
                call = script(prompt)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(reply(call).encode())

        def do_GET(self) -> None:
            self.send_error(404)

        def log_message(self, *_: object, **__: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        model.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield model
        finally:
            server.shutdown()
