"""A hub on loopback, which can have a bad day."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants


class Hub(ThreadingHTTPServer):
    """Serves `files`, and answers for any other path as the hub does, with `refusal`.

    `fault` takes a request's method and path. It returns None, an HTTP status, "silence",
    "hang-up", "stall" for half a body, or "trickle" for a body that comes in slow parts.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.files, self.asked, self.tokens = {}, [], set()
        self.refusal = 404, "EntryNotFound"
        self.fault = lambda method, path: None
        self.history = "first"  # another value makes every commit another
        self.closing = threading.Event()

    def publish(self, files, place="maker/model/resolve/main"):
        for name, content in files.items():
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            self.files[f"/{place}/{name}"] = data

    def handle_error(self, request, client_address):
        pass  # a client that gave up


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.asked.append(path)
        hub.tokens.add(self.headers["Authorization"])
        fault = hub.fault(self.command, path)
        if fault == "silence":
            hub.closing.wait()
        if fault in ("silence", "hang-up"):
            return
        body = hub.files.get(path)
        status, code = (200, "") if body is not None else hub.refusal
        if isinstance(fault, int):
            status, code, body = fault, "", None
        body = body or b""
        revision = path.partition("/resolve/")[2].partition("/")[0]
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", sha1(f"{hub.history} {revision}".encode()))
        self.send_header("ETag", f'"{sha1(body)}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.send_body(body, fault)

    do_HEAD = do_GET

    def send_body(self, body, fault):
        if fault == "stall":
            self.wfile.write(body[: len(body) // 2])
            self.server.closing.wait()
            return
        size = 32 << 10
        for start in range(0, len(body), size):
            self.wfile.write(body[start : start + size])
            if fault == "trickle":
                self.server.closing.wait(0.05)

    def log_message(self, *_):
        pass


def sha1(data):
    return hashlib.sha1(data).hexdigest()


@pytest.fixture
def server(tmp_path, monkeypatch, empty_cache):
    with Hub() as server:
        monkeypatch.setenv("TOKCLI_ENCODINGS_URL", server.address)
        monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
        monkeypatch.setenv("HF_ENDPOINT", server.address)
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setenv("HF_TOKEN", "made-up")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", server.address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()
