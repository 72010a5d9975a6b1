"""Each server as a process on loopback."""

import http.client
import ipaddress
import socket
import time
from contextlib import closing, contextmanager, suppress

import psutil

from harness import bodies, models
from harness.environments import python
from harness.places import OURS, TRAINING, BenchmarkError
from harness.processes import Program, on_core

HOST = "127.0.0.1"
START_SECONDS = 120
ONNX = ["onnx", "onnx-direct"]
# What uvicorn serves for each peer but KServe.
APPS = {"fastapi": "fastapi_app:app", "onnx": "onnx_app:declared", "onnx-direct": "onnx_app:direct"}
FASTEST = ["--loop", "uvloop", "--http", "httptools", "--no-access-log", "--no-proxy-headers"]


def _free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def _launch(name, port, workers, served):
    """The command that starts a server, and its variables."""
    address = ["--host", HOST, "--port", port, "--workers", workers]
    if name == OURS:
        folder = ["--models", models.folder(served)] if served else []
        return [*models.GDASERVE, "serve", *address, *folder], {}
    model = (models.exported if name in ONNX else models.pickled)(served[0]) if served else TRAINING
    if name == "kserve":
        return [python(name), "kserve_app.py", "--http_port", port], {"PEER_MODEL": str(model)}
    return [python("fastapi"), "-m", "uvicorn", APPS[name], *address, *FASTEST], {"PEER_MODEL": str(model)}


class Server(Program):
    """gdaserve loads the `served` models, and a peer the first. With none, each fits its own at the start."""

    def __init__(self, name, served=("qda-full",), *, core=None, workers=1):
        self.port = _free_port()
        self.url = f"http://{HOST}:{self.port}"
        command, settings = _launch(name, self.port, workers, served)
        log = "-".join([name, *served, *([] if core is None else ["pinned"])])
        self.began = time.perf_counter()
        super().__init__(name, [*on_core(core), *command], log, settings)

    def _connection(self):
        return closing(http.client.HTTPConnection(HOST, self.port, timeout=START_SECONDS))

    def send(self, load, body):
        """The answer to one request, and the length of its JSON part."""
        with self._connection() as connection:
            connection.request("POST", load.path(self.name), body, load.headers)
            response = connection.getresponse()
            answer = response.read()
        if response.status != 200:
            raise BenchmarkError(f"{self.name} answered {response.status}: {answer[:300]}")
        return answer, int(response.getheader(bodies.HEADER_LENGTH, len(answer)))

    def wait(self):
        """Wait for an answer of any kind."""
        while True:
            with suppress(ConnectionError), self._connection() as connection:
                connection.request("GET", "/health/ready")
                connection.getresponse().read()
                return
            if self.process.poll() is not None or time.perf_counter() - self.began > START_SECONDS:
                raise self.failure("did not start")
            time.sleep(0.005)

    def require_loopback(self):
        for member in self.family():
            for connection in member.net_connections("tcp"):
                address = ipaddress.ip_address(connection.laddr.ip.removeprefix("::ffff:"))
                if connection.status == psutil.CONN_LISTEN and not address.is_loopback:
                    raise BenchmarkError(f"{self.name} listens on {address}, which is not loopback.")


@contextmanager
def serving(name, *served, **options):
    with Server(name, *served, **options) as server:
        server.wait()
        server.require_loopback()
        yield server
