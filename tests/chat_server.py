"""A chat API on this computer, which answers as a test tells it to."""

import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread


class ChatServer(ThreadingHTTPServer):
    """Each request takes the next of `answers`, and then `usual`.

    An answer is a text, a `status(...)`, or a function of the request that gives one of these or writes its own.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Request)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answers, self.requests, self.usual, self.closing = [], [], tidy_answer, Event()
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client may hang up."""

    @property
    def asked(self):
        return [request.asked for request in self.requests]


def tidy_answer(request):
    if "its title" in request.asked:
        return "A Good Day"
    numbers = [int(n) for n in re.findall(r"\d+", "".join(re.findall(r"Write sentences? [^,]*", request.asked)))] or [1]
    start = "".join(re.findall(r'begins: "(.*)"', request.asked))
    lines = [f"we loved part {number}." for number in range(numbers[0], numbers[-1] + 1)]
    lines = [f"{start} {line}" if start and not at else line.capitalize() for at, line in enumerate(lines)]
    return "\n".join(f"{number}. {line}" for number, line in enumerate(lines, numbers[0]))


def status(code, body=None, kind="application/json", **headers):
    def answer(request):
        request.begin(code, kind, {"retry-after-ms": "1"} | headers)
        request.wfile.write(json.dumps(body or {}).encode())

    return answer


def refusal(code, message):
    return status(code, {"error": {"message": message}})


class _Request(BaseHTTPRequestHandler):
    def do_GET(self):
        self.begin(404, "application/json")

    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.asked = self.body["messages"][-1]["content"]
        self.server.requests.append(self)
        answer = self.server.answers.pop(0) if self.server.answers else self.server.usual
        if isinstance(text := answer(self) if callable(answer) else answer, str):
            self.stream(re.findall(r".{1,20}", text, re.DOTALL))

    def begin(self, code, kind, headers=()):
        self.send_response(code)
        for name, value in {"Content-Type": kind, **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()

    def stream(self, pieces, finish="stop"):
        self.begin(200, "text/event-stream")
        for piece in pieces:
            self.event({"choices": [{"index": 0, "delta": {"content": piece} if isinstance(piece, str) else piece}]})
        if finish:
            self.event({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
            self.wfile.write(b"data: [DONE]\n\n")

    def event(self, data):
        self.wfile.write(f"data: {json.dumps(data)}\n\n".encode())

    def log_message(self, *_):
        pass
