import pytest
from support.memos import Memos


@pytest.fixture
def memos(cli, server):
    return Memos(cli, server)
