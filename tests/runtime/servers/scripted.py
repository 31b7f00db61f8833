"""A local server whose every answer, and every fault, the test decides."""

import contextlib
import itertools
import json
import re
import select
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import urlsplit

DROP = object()
"""Closes the connection without a word."""


class Raw(NamedTuple):
    status: int
    body: object = ""
    headers: tuple = (("retry-after-ms", "1"),)  # so that the client's retries take no time


def completion(content, finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    return Raw(200, {"choices": [choice]})


class Streamed(NamedTuple):
    """Events, each sent as it comes. A text stands for a chunk with that content."""

    events: object
    finish_reason: str | None = "stop"


def chunk(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def called(name, arguments, id="call_1"):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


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
        self.server.paths.append(self.path)
        self.server.local.connection = self.connection
        answer = self.server.script(body) if urlsplit(self.path).path.endswith("/chat/completions") else Raw(404)
        if isinstance(answer, str):
            answer = Streamed(re.findall(".{1,3}", answer, re.S)) if body.get("stream") else completion(answer)
        if answer is not DROP:
            (self._stream if isinstance(answer, Streamed) else self._send)(answer)

    def _stream(self, answer):
        ending = [chunk(answer.finish_reason)] if answer.finish_reason else []
        with contextlib.suppress(ConnectionError):
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            for event in itertools.chain(answer.events, ending):
                self.wfile.write(
                    f"data: {json.dumps(chunk(content=event) if isinstance(event, str) else event)}\n\n".encode()
                )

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
    """`script` maps a request's body to a text, a `Raw`, a `Streamed` or DROP. `bodies` and `headers` keep all that
    came."""

    request_queue_size = 64

    def __init__(self, script=None, models=("small",), certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.models, self.bodies, self.headers = script, models, [], []
        self.paths, self.local = [], threading.local()
        if certificate:
            self.socket = certificate.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' * bool(certificate)}://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def until_the_client_leaves(self):
        """For a script to call. Returns whether the client closed the connection within a minute."""
        return bool(select.select([self.local.connection], [], [], 60)[0])

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
