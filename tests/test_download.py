import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from domainlens.corpora.readers.download import fetch
from domainlens.corpora.settings import Download

CONTENT = bytes(range(256)) * 2000
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Unreliable(BaseHTTPRequestHandler):
    """Breaks off the first `server.failures` answers."""

    def do_GET(self):
        server, asked = self.server, self.headers.get("Range")
        start = int(asked[6:-1]) if asked and server.resumes else 0
        server.starts.append(start)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(CONTENT) - start))
        self.send_header("ETag", '"1"')
        self.end_headers()
        broken = len(server.starts) <= server.failures
        self.wfile.write(CONTENT[start : start + 70_000] if broken else CONTENT[start:])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(here):
    with HTTPServer(("127.0.0.1", 0), Unreliable) as server:
        server.starts, server.failures, server.resumes = [], 0, True
        server.url = f"http://127.0.0.1:{server.server_port}/corpus.txt"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("resumes", [True, False])
def test_a_broken_download_resumes_or_restarts(server, here, resumes):
    server.failures, server.resumes = 2, resumes
    assert fetch(Download(url=server.url, sha256=SHA256), here).read_bytes() == CONTENT
    assert (server.starts[-1] > 0) == resumes


def test_a_partial_file_never_passes_as_complete(server, here):
    server.failures = 5
    with pytest.raises(ValueError, match="run again to resume"):
        fetch(Download(url=server.url), here)
    assert not list(here.rglob("corpus.txt"))
    assert fetch(Download(url=server.url), here).read_bytes() == CONTENT


def test_checksums_and_local_copies(server, here):
    with pytest.raises(ValueError, match=SHA256):
        fetch(Download(url=server.url, sha256="0" * 64), here)
    (here / "corpus.txt").write_bytes(CONTENT)
    assert fetch(Download(url=server.url, sha256=SHA256), here) == here / "corpus.txt"
    assert len(server.starts) == 1
