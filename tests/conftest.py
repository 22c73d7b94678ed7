import pytest
from programs import info


@pytest.fixture(params=["cpu", "cuda:0"])
def device(request):
    if request.param != "cpu" and info()["cuda_unavailable"]:
        pytest.skip(info()["cuda_unavailable"])
    return request.param
