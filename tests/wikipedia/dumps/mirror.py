"""A loopback server with the layout of Wikimedia's dump site, which fails when told to."""

import threading
from collections import defaultdict
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple


class Request(NamedTuple):
    method: str
    path: str
    headers: dict


class Handler(SimpleHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(Request("HEAD", self.path, dict(self.headers)))
        super().do_HEAD()

    def do_GET(self):
        server, path = self.server, Path(self.translate_path(self.path))
        server.requests.append(Request("GET", self.path, dict(self.headers)))
        fault = server.faults[path.name].pop(0) if server.faults[path.name] else None
        if path.is_file():
            server.on_file()
        if isinstance(fault, int):
            self.send_response(fault)
            if fault == 429:
                self.send_header("Retry-After", server.retry_after)
            self.end_headers()
            return
        if not path.is_file():
            super().do_GET()
            return
        body = path.read_bytes()
        wanted = None if "no ranges" in str(fault) else self.headers["Range"]
        fault = str(fault).removeprefix("no ranges, ")
        start = int(wanted.removeprefix("bytes=").rstrip("-")) if wanted else 0
        self.send_response(206 if wanted else 200)
        if wanted:
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        body = body[start:]
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(
            {"cut": body[: 2**18 + 9], "empty": b"", "corrupt": body[::-1]}.get(fault, body)
        )

    def log_message(self, *_):
        pass


@contextmanager
def serve(folder):
    """Yield the server. `faults[name of a file or folder]` lists what its next requests meet.

    `on_file` is called before a file is sent.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.requests, server.faults, server.on_file = [], defaultdict(list), lambda: None
        server.retry_after = "90"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
