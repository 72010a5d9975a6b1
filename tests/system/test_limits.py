"""Bodies that do not say how large they are. Each would come to a gibibyte, which the server cannot get."""

import gzip
import itertools

import psutil
import pytest

from tests.servers import serving
from tests.system.examples import HEADER, MIB, ROWS, check_evaluation, evaluate, predict, table
from tests.system.processes import memory_within
from tests.system.traffic import answer, begin, send_chunks

CHUNKED = {"Transfer-Encoding": "chunked"}
JSON = {"Content-Type": "application/json"}
FORM = {"Content-Type": "multipart/form-data; boundary=cut"}
PART = b'--cut\r\nContent-Disposition: form-data; name="%b"\r\n\r\n'

ENDLESS = {
    "JSON": ("/predict", JSON, b'{"instances": [', b"[1,2,3],", "32 MiB"),
    "JSON with no type": ("/predict", {}, b'{"instances": [', b"[1,2,3],", "32 MiB"),
    "tensor": ("/v2/models/qda/infer", {}, b'{"inputs": [{"data": [', b"1,", "32 MiB"),
    "file": ("/evaluate", {}, HEADER, ROWS, "64 MiB"),
    "file in a form": ("/roc", FORM, PART % b"file" + HEADER, ROWS, "64 MiB"),
    "line": ("/predict", {}, HEADER, b"1", "4 MiB"),
    "field of a form": ("/evaluate", FORM, PART % b"labels", b"a", "1 MiB"),
}


@pytest.fixture(scope="module")
def capped():
    with serving("--max-file-bytes", 64 * MIB, "--heavy-slots", 2) as running:
        evaluate(running.client, table(16 * MIB))
        process = psutil.Process(running.process.pid)
        if psutil.LINUX:
            cap = process.memory_info().data + 512 * MIB
            process.rlimit(psutil.RLIMIT_DATA, (cap, cap))
        yield running


@pytest.mark.parametrize("compressed", [False, True], ids=["chunked", "compressed"])
@pytest.mark.parametrize("kind", ENDLESS)
def test_a_body_past_its_limit_is_refused(capped, kind, compressed):
    path, headers, start, unit, limit = ENDLESS[kind]
    piece = unit * (MIB // len(unit))
    if compressed:
        headers, start, piece = headers | {"Content-Encoding": "gzip"}, *map(gzip.compress, (start, piece))
    with memory_within(capped, 150), begin(capped.port, path, headers | CHUNKED) as wire:
        sent = send_chunks(wire, itertools.chain([start], itertools.repeat(piece, 1024)))
        response = answer(wire)
    assert response.status_code == 413, response.text
    assert limit in response.text
    assert sent < 1024 * MIB
    predict(capped.client)


def test_a_compressed_file_counts_by_what_it_holds(capped):
    file = gzip.compress(HEADER) + gzip.compress(ROWS * (MIB // len(ROWS))) * 1024
    with memory_within(capped, 150), begin(capped.port, "/evaluate", CHUNKED) as wire:
        send_chunks(wire, (file[start : start + MIB] for start in range(0, len(file), MIB)))
        response = answer(wire)
    assert response.status_code == 413, response.text
    assert "64 MiB" in response.text


@pytest.mark.parametrize(("headers", "size"), [(JSON, 33 * MIB), ({}, 65 * MIB)], ids=["JSON", "file"])
def test_a_declared_size_past_the_limit_is_refused_before_the_body(capped, headers, size):
    with begin(capped.port, "/predict", headers | {"Content-Length": size}) as wire:
        assert answer(wire).status_code == 413


def test_a_body_just_under_the_limit_is_answered(capped):
    file = table(63 * MIB)
    with (
        memory_within(capped, 150),
        begin(capped.port, "/evaluate", CHUNKED | {"Content-Encoding": "gzip"}) as wire,
    ):
        send_chunks(wire, (gzip.compress(file[at : at + MIB], 0) for at in range(0, len(file), MIB)))
        check_evaluation(answer(wire), file)


@pytest.mark.parametrize("path", ["/predict", "/v2/models/qda/infer"])
@pytest.mark.parametrize("key", [b"instances", b"inputs", b"other"])
@pytest.mark.parametrize("depth", [1, 1010])
def test_millions_of_empty_objects_are_never_made(capped, path, key, depth):
    body = gzip.compress(b'{"%b":[%b%b]}' % (key, b"{}," * 11_000_000, b"[" * depth + b"]" * depth), 1)
    with memory_within(capped, 150):
        response = capped.client.post(path, content=body, headers=JSON | {"Content-Encoding": "gzip"})
    assert response.status_code in (400, 413, 422), response.text
