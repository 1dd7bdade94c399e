"""A real `vllm serve` on loopback."""

import socket
import subprocess
import time
from contextlib import contextmanager


@contextmanager
def serve_vllm(python, directory):
    """Serve the model in `directory` as `tiny` with the interpreter `python`, and yield the base URL."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --served-model-name tiny --generation-config vllm"
    options += " --dtype float32 --enforce-eager"
    server = subprocess.Popen(
        [python, "-m", "vllm.entrypoints.cli.main", "serve", directory, *options.split()]
    )
    try:
        while True:
            assert server.poll() is None, "vllm serve exited before it opened its port"
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.3)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.terminate()
        server.wait()
