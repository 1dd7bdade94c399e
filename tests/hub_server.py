"""A loopback server with the Hub's API and static files, for testing downloads and their failures."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import constants

API_PATH = re.compile(r"/api/(model|dataset)s/([^/]+/[^/]+)(?:/(revision|tree)/([^/]+))?/?")
RESOLVE_PATH = re.compile(r"(?:/(dataset)s)?/([^/]+/[^/]+)/resolve/([^/]+)/(.+)")


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}  # path -> bytes, served as static files
        self.repositories = {}  # (kind, name) -> {revision: (commit, files)}
        self.gated = set()
        self.truncated_files = set()  # file names whose transfer is truncated at half
        self.corrupt = set()  # file names served with reversed bytes
        self.requests = []

    def add(self, name, files, kind="model"):
        """Commit `files` to the main branch of the repository `name`, and return the commit hash."""
        commit = hashlib.sha1(repr((name, sorted(files.items()))).encode()).hexdigest()
        self.repositories.setdefault((kind, name), {}).update(
            dict.fromkeys(("main", commit), (commit, files))
        )
        return commit


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        self.server.requests.append(path)
        if path in self.server.files:
            return self.send_body(self.server.files[path], name=path.rpartition("/")[2])
        api_match, resolve_match = API_PATH.fullmatch(path), RESOLVE_PATH.fullmatch(path)
        match = api_match or resolve_match
        revisions = match and self.server.repositories.get((match[1] or "model", match[2]))
        if not revisions:
            return self.send_hub_error(404, "RepoNotFound")
        revision = (api_match[4] if api_match else resolve_match[3]) or "main"
        if revision not in revisions:
            return self.send_hub_error(404, "RevisionNotFound")
        commit, files = revisions[revision]
        if api_match:
            entries = [describe_file(name, data) for name, data in files.items()]
            body = (
                entries
                if api_match[3] == "tree"
                else {"id": api_match[2], "sha": commit, "siblings": entries}
            )
            return self.send_body(json.dumps(body).encode())
        if match[2] in self.server.gated and "Authorization" not in self.headers:
            return self.send_hub_error(401, "GatedRepo")
        if resolve_match[4] not in files:
            return self.send_hub_error(404, "EntryNotFound")
        data = files[resolve_match[4]]
        headers = {"X-Repo-Commit": commit, "ETag": f'"{hashlib.sha256(data).hexdigest()}"'}
        return self.send_body(data, headers=headers, name=resolve_match[4])

    do_HEAD = do_GET

    def send_hub_error(self, status, error_code):
        self.send_body(b"{}", status, {"X-Error-Code": error_code})

    def send_body(self, body, status=200, headers=None, name=None):
        self.send_response(status)
        for key, value in {"Content-Length": str(len(body)), **(headers or {})}.items():
            self.send_header(key, value)
        self.end_headers()
        if self.command == "GET":
            body = body[::-1] if name in self.server.corrupt else body
            self.wfile.write(body[: len(body) // 2] if name in self.server.truncated_files else body)


def describe_file(name, data):
    checksum, size = hashlib.sha256(data).hexdigest(), len(data)
    blob = hashlib.sha1(b"blob %d\0%s" % (size, data)).hexdigest()
    entry = {"type": "file", "rfilename": name, "path": name, "size": size, "oid": blob, "blobId": blob}
    lfs = {"size": size, "sha256": checksum, "oid": checksum, "pointerSize": 130}
    return entry if name.endswith((".json", ".jsonl")) else entry | {"lfs": lfs}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The server. This process and its children use it as their Hub, with an empty cache."""
    server = Server()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    home = tmp_path / "hub-home"
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("HF_HOME", str(home))
    for name in ("HF_TOKEN", "HF_HUB_CACHE", "HF_HUB_OFFLINE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(home / "hub"))
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(home / "token"))
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    yield server
    server.shutdown()
    server.server_close()
