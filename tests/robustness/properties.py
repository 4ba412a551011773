"""What the property tests share. Every run tries the same inputs."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

QUICK = settings(
    max_examples=60,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
PIECE_SIZES = st.integers(1, 9)


def in_pieces(feed, stream, size):
    return [item for at in range(0, len(stream), size) for item in feed(stream[at : at + size])]


def soup(chance, words, most=12):
    """Text that gets further into a parser than random characters do."""
    return "".join(chance.choices(words, k=chance.randint(0, most)))
