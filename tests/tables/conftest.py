import pytest

from gdaserve.tables.delimited import table


@pytest.fixture
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(table, "BLOCK_BYTES", 61)
    monkeypatch.setattr(table, "HEAD_BYTES", 17)
