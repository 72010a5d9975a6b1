import json
import socket

import pytest

from tests.samples import FIRST, answer

BODY = b'{"instances":[[14,20,0.1]]}'
REQUEST = b"POST /predict HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%b" % (len(BODY), BODY)


def converse(server, data):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(data)
        with connection.makefile("rb") as answers:
            return answers.read()


def test_an_offer_of_http2_is_declined_and_the_body_is_kept(server):
    client = server.client
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABk"}
    for _ in range(2):
        assert answer(client.post("/predict", json={"instances": [FIRST]}, headers=offer))["predictions"]


def test_pipelined_requests_are_answered_in_order_up_to_the_close(server):
    last = b"HEAD /models HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n"
    answers = converse(server, REQUEST * 3 + last).split(b"HTTP/1.1 ")[1:]
    assert [(each[:3], each.endswith(b"]}")) for each in answers] == [(b"200", True)] * 3 + [(b"200", False)]


def test_a_head_without_end_is_refused(server):
    start = b"GET /models HTTP/1.1\r\nX-Long: "
    assert b"over 128 KiB" in converse(server, start.ljust(128 * 1024 + 1, b"a"))
    assert b"200 lines" in converse(server, start + b"a\r\nb:c" * 300)


@pytest.mark.parametrize("trailer", [b"a:b\r\n", b"aaaaa"])
def test_trailers_without_end_lose_the_connection(server, trailer):
    start = b"POST /predict HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n{\r\n0\r\n"
    with pytest.raises(ConnectionError):
        converse(server, start + trailer * 5_000_000)


def test_a_client_that_sends_everything_first_still_reads_its_refusal(server):
    body = b"x" * (40 << 20)
    head = b"POST /predict HTTP/1.0\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n" % len(
        body
    )
    assert b"max_json_bytes" in converse(server, head + body)


def test_a_refusal_before_100_continue_closes_the_connection(server):
    head = (
        b"POST /evaluate?modle=qda HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 900\r\n\r\n"
    )
    answer = converse(server, head)
    assert answer.startswith(b"HTTP/1.1 422")
    assert b"\r\nconnection: close\r\n" in answer


@pytest.mark.parametrize("rows", [1, 2000, 30_000])
def test_http_1_0_gets_no_chunks(server, rows):
    body = b'{"explain":true,"instances":[%b]}' % b",".join([b"[14,20,0.1]"] * rows)
    request = b"POST /predict HTTP/1.0\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
    head, _, content = converse(server, request).partition(b"\r\n\r\n")
    assert b"content-length: %d\r\n" % len(content) in head + b"\r\n"
    assert len(json.loads(content)["predictions"]) == rows
