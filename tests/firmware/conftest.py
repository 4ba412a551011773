import re

import pytest

from support.building import PROGRAMS


@pytest.fixture
def provoke(build, debugger):
    """Starts faults.c on a platform, and leaves it at `main` with a scenario chosen."""
    text = (PROGRAMS / "firmware/faults.c").read_text()
    scenarios = re.findall(r"\w+", re.search(r"enum \{(.*?)\}", text, re.DOTALL)[1])

    def start(scenario, platform, **options):
        program = build("firmware/faults.c", platform)
        debugger.start(program, **options)
        debugger.continue_execution(until="main")
        debugger.write_memory(address="scenario", data=f"{scenarios.index(scenario):02x}")
        return program

    return start
