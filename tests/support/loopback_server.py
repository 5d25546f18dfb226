"""An HTTP file server on the loopback interface, with fault injection."""

import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BLOCK_PAGE = b"<html><body>Your organisation blocks this site.</body></html>"
_SHUTDOWN_POLL_SECONDS = 0.01


def find_closed_port():
    """Return a loopback port on which nothing listens."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serve_files(files, faults=(), port=0):
    """Serve `files`, a mapping from name to bytes, and yield the base URL and the list of requested paths.

    The first requests get the `faults`, in order:

    - "silence": no response;
    - "missing": status 404;
    - "blocked": a proxy's block page;
    - "empty": an empty body;
    - "wrong": the reversed content;
    - "cut": half of the declared content length.
    """
    remaining_faults = list(faults)
    requested_paths = []
    shutdown_event = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requested_paths.append(self.path)
            fault = remaining_faults.pop(0) if remaining_faults else None
            content = files[self.path.lstrip("/")]
            if fault == "silence":
                shutdown_event.wait()
            elif fault == "missing":
                self.send_error(404)
            else:
                body = {"blocked": BLOCK_PAGE, "empty": b"", "wrong": content[::-1]}.get(fault, content)
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(_SHUTDOWN_POLL_SECONDS,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requested_paths
        finally:
            shutdown_event.set()
            server.shutdown()
