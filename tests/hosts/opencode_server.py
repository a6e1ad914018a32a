"""One prompt through `opencode serve`, which unlike `opencode run` lives long enough for a plugin to answer."""

import json
import re
import subprocess
import time
import urllib.request
from typing import Any

from launch import opencode
from mock_model import Script, serve
from prompt import Prompt
from sandbox import TIMEOUT, Sandbox

# The server never says that its plugins have finished, so this many seconds without a request end the run.
QUIET = 3


def post(url: str, body: object) -> Any:
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=TIMEOUT) as response:
        return json.load(response)


def converse_with_server(box: Sandbox, script: Script, expected_requests: int) -> list[Prompt]:
    command = ["timeout", str(TIMEOUT), "opencode", "serve", "--hostname", "127.0.0.1"]
    with serve(script) as model:
        opencode(box, model.url)
        with box.start(*command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
            assert server.stdout
            url = next(found[1] for line in server.stdout if (found := re.search(r"listening on (http\S+)", line)))
            session = post(f"{url}/session", {"title": "test"})["id"]
            post(f"{url}/session/{session}/message", {"parts": [{"type": "text", "text": "hello"}]})
            while len(model.prompts) < expected_requests and server.poll() is None:
                time.sleep(0.1)
            time.sleep(QUIET)
        return model.prompts
