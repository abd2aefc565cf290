"""Downloads, from a server on the loopback address."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from compozoo import UserError, load_data
from compozoo.data_pipelines.benchmarks import sources
from compozoo.data_pipelines.benchmarks.sources import Checksum

FILE = b"Ann ran .\trun . agent ( x _ 1 , Ann )\tin_distribution\nBo ran .\trun . agent ( x _ 1 , Bo )\tx\n"
LOGIN = b"<html>Sign in\nto go on</html>\n"
CHECKSUMS = {
    "sha256": Checksum("sha256", hashlib.sha256(FILE).hexdigest()),
    "git": Checksum("git", Checksum("git", "").of(FILE)),
    "lines": Checksum("lines", "2"),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body, length = self.server.answer
        self.server.requests.append(self.path)
        self.send_response(status)
        self.send_header("Content-Length", str(length or len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, own_copies):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answer, server.requests = (200, FILE, None), []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("COMPOZOO_MIRROR", f"http://127.0.0.1:{server.server_port}/data/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setitem(sources.checksums(), "cogs/dev.tsv", CHECKSUMS["sha256"])
        yield server
        server.shutdown()


def cached(folder):
    return [path for path in (folder / "cache").rglob("*") if path.is_file() and path.suffix != ".lock"]


def test_the_git_checksum_is_gits():
    assert Checksum("git", "").of(b"hello\n") == "ce013625030ba8dba906f756967f9e9ca394464a"


@pytest.mark.parametrize("kind", CHECKSUMS)
def test_a_file_is_fetched_once_and_then_works_offline(kind, server, monkeypatch, said):
    monkeypatch.setitem(sources.checksums(), "cogs/dev.tsv", CHECKSUMS[kind])
    assert len(load_data("cogs")["dev"]) == 2
    server.answer = (500, b"", None)
    assert load_data("cogs")["dev"][1].source == "Bo ran ."
    assert server.requests == ["/data/cogs/dev.tsv"]
    assert ("No hash" in said()) == (kind == "lines")


@pytest.mark.parametrize(
    ("kind", "answer", "cause"),
    [
        ("sha256", (200, LOGIN, None), "SHA-256"),
        ("sha256", (200, FILE.replace(b"agent", b"theme", 1), None), "SHA-256"),
        ("sha256", (200, FILE[:40], len(FILE)), "cut off"),
        ("sha256", (404, b"", None), "404"),
        ("git", (200, FILE.replace(b"agent", b"theme", 1), None), "not the published file"),
        ("lines", (200, LOGIN, None), "web page"),
        ("lines", (200, FILE[:40], None), "not the published file"),
    ],
)
def test_a_bad_download_is_refused_and_not_kept(kind, answer, cause, server, monkeypatch, tmp_path):
    monkeypatch.setitem(sources.checksums(), "cogs/dev.tsv", CHECKSUMS[kind])
    server.answer = answer
    with pytest.raises(UserError, match=f"{cause}.*COMPOZOO_DATA"):
        load_data("cogs")["dev"]
    assert cached(tmp_path) == []


def test_a_stopped_server_is_explained(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(UserError, match="cannot be reached"):
        load_data("cogs")["dev"]


def test_a_damaged_cache_is_fetched_again(server, tmp_path):
    load_data("cogs")["dev"]
    cached(tmp_path)[0].write_bytes(FILE[:20])
    assert len(load_data("cogs")["dev"]) == 2


def test_a_local_copy_comes_first(server, save):
    save("cogs/dev.tsv", FILE)
    assert len(load_data("cogs")["dev"]) == 2
    assert server.requests == []


def test_a_terminal_shows_a_progress_bar(server, monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    load_data("cogs")["dev"]
    assert f"{len(FILE)}/{len(FILE)} bytes" in capsys.readouterr().err
