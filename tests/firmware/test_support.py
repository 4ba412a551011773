from pathlib import Path

from unconcealer.machines.support import matrix


def test_the_support_matrix_is_up_to_date():
    assert matrix() in (Path(__file__).parents[2] / "docs/extending.md").read_text()
