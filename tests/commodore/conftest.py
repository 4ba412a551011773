import pytest

from support.commodore import Vice


@pytest.fixture
def vice(debugger):
    return Vice(debugger)


@pytest.fixture
def c64(vice, build):
    """Paused in the main loop of hardware.s."""
    vice("start", program=str(build("commodore/hardware.s", "c64").path))
    assert vice("run_until", address="loop")["reached"]
    return vice
