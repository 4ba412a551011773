"""Rust's values, of which GDB's machine interface knows less than of C's."""

import pytest
from causes.test_languages import rust

__all__ = ["rust"]


def leaves(value):
    if "elements" in value:
        return [leaves(element) for element in value["elements"]]
    return {name: leaves(part) for name, part in value.get("members", {}).items()} or value["value"]


@pytest.mark.full
def test_references_and_enums_expand(debugger, rust):
    debugger.start(built := rust("values", "legacy"))
    debugger.continue_execution(until=f"panics.rs:{built.line('values')}")
    assert leaves(debugger.evaluate(expression="&plan", depth=2)) == {
        "last": {"__0": "9"},
        "next": {"x": "1", "y": "-2"},
        "log": ["5", "6"],
    }
    assert leaves(debugger.evaluate(expression="&plan.last", depth=1)) == {"__0": "9"}
    listed = {local["name"]: local for local in debugger.list_locals(depth=1)["locals"]}
    assert leaves(listed["pair"]) == {"__0": "7", "__1": "true"}
    assert "orders" in listed


@pytest.mark.full
def test_a_static_needs_no_path_in_another_crates_frame(debugger, rust):
    debugger.start(rust("index", "legacy"))
    debugger.continue_execution()
    assert debugger.backtrace()["frames"][0]["function"].startswith("core::")
    assert debugger.evaluate(expression="INPUT + 1")["value"] == "5"
