import pytest


@pytest.fixture(params=["spark", "connect"])
def session(request):
    """Each kind of session in turn."""
    return request.getfixturevalue(request.param)
