import pytest


@pytest.fixture(params=["m3", "rv32", "c64"])
def platform(request):
    return request.param


@pytest.fixture
def work(build, debugger, platform):
    built = build("history/work.s" if platform == "c64" else "history/work.c", platform)
    debugger.start(built)
    return built
