"""A local server whose every answer, and every fault, the test decides."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

DROP = object()
"""Closes the connection without a word."""


class Raw(NamedTuple):
    status: int
    body: object = ""
    headers: tuple = (("retry-after-ms", "1"),)  # so that the client's retries take no time


def completion(content, finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    return Raw(200, {"choices": [choice]})


def cut_off(content):
    return completion(content, "length")


def in_turn(*answers):
    """A script that gives these, and then the last for ever."""
    left = list(answers)
    return lambda body: left.pop(0) if len(left) > 1 else left[0]


def asked(body):
    """The user's first message."""
    return next(message["content"] for message in body["messages"] if message["role"] == "user")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.headers.append(self.headers)
        self._send(Raw(200, {"data": [{"id": name} for name in self.server.models]}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.bodies.append(body)
        self.server.headers.append(self.headers)
        answer = self.server.script(body) if self.path == "/v1/chat/completions" else Raw(404)
        if answer is not DROP:
            self._send(completion(answer) if isinstance(answer, str) else answer)

    def _send(self, answer):
        data = (answer.body if isinstance(answer.body, str) else json.dumps(answer.body)).encode()
        with contextlib.suppress(ConnectionError):  # the client may have given up
            self.send_response(answer.status)
            for header in (("content-type", "application/json"), ("content-length", len(data)), *answer.headers):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


class Scripted(ThreadingHTTPServer):
    """`script` maps a request's body to a text, a `Raw` or DROP. `bodies` and `headers` keep all that came."""

    request_queue_size = 64

    def __init__(self, script=None, models=("small",)):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.models, self.bodies, self.headers = script, models, [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
