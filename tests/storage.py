"""Servers on loopback that stand for object storage, the hub and the web."""

import contextlib
import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

REPOSITORY = "datasets/team/corpus"
_PAGE = 2


def environment(s3="http://127.0.0.1:9", hub="http://127.0.0.1:9"):
    """Every cloud client gets an endpoint on loopback and dummy keys, and looks for no others."""
    return {
        "AWS_ENDPOINT_URL": s3,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "HF_ENDPOINT": hub,
        "HF_TOKEN": "dummy",
        "HF_HUB_OFFLINE": "0",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_XET": "1",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }


@contextlib.contextmanager
def moto_server():
    """Gives the address of moto's S3 server."""
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    finally:
        server.stop()


@contextlib.contextmanager
def web_server():
    """Serves its `files` under /files/, and as the hub serves `REPOSITORY`, two to a page.

    Without `has_ranges` it ignores ranges. It closes the connection at the offset `drops_at`.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.files, server.has_ranges, server.drops_at = {}, True, None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        url = urlsplit(self.path)
        path, files = unquote(url.path), self.server.files
        name = path.removeprefix("/files/").removeprefix(f"/{REPOSITORY}/resolve/main/")
        if name in files:
            self._file(files[name])
        elif path.rstrip("/") == "/files":
            links = "".join(f'<a href="{name}">{name}</a>' for name in files)
            self._send(200, links.encode(), {"Content-Type": "text/html"})
        elif path.startswith(tree := f"/api/{REPOSITORY}/tree/main"):
            self._tree(path.removeprefix(tree).strip("/"), url)
        elif path.startswith(f"/api/{REPOSITORY}"):
            self._send(200, json.dumps({"id": "team/corpus"}).encode())
        else:
            self._send(404, b"", {"X-Error-Code": "RepoNotFound"})

    def _tree(self, folder, url):
        query, entries = parse_qs(url.query), {}
        for name, data in sorted(self.server.files.items()):
            names = name.split("/")
            for count in range(1, len(names)):
                entries["/".join(names[:count])] = {"type": "directory", "oid": "0"}
            entries[name] = {"type": "file", "size": len(data), "oid": _digest(data)}
        is_recursive = query.get("recursive", [""])[0].lower() == "true"
        listed = [
            {"path": path, **entry}
            for path, entry in entries.items()
            if os.path.dirname(path) == folder
            or (is_recursive and path.startswith(os.path.join(folder, "")))
        ]
        if not listed:
            return self._send(404, b"", {"X-Error-Code": "EntryNotFound"})
        start, headers = int(query.get("cursor", [0])[0]), {}
        if start + _PAGE < len(listed):
            following = f"{url.path}?recursive={is_recursive}&cursor={start + _PAGE}"
            headers["Link"] = f'<{self.server.url}{following}>; rel="next"'
        return self._send(200, json.dumps(listed[start : start + _PAGE]).encode(), headers)

    def _file(self, data):
        status, start, stop, headers = 200, 0, len(data), {"ETag": _digest(data)}
        if self.server.has_ranges and (wanted := self.headers.get("Range")):
            first, last = wanted.removeprefix("bytes=").split("-")
            status, start, stop = 206, int(first), min(int(last) + 1, stop)
            headers["Content-Range"] = f"bytes {start}-{stop - 1}/{len(data)}"
        sent = None if self.server.drops_at is None else max(0, self.server.drops_at - start)
        self._send(status, data[start:stop], headers, sent)

    def _send(self, status, body, headers=None, sent=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            with contextlib.suppress(ConnectionError):
                self.wfile.write(body[:sent])


def _digest(data):
    return hashlib.sha1(data).hexdigest()
