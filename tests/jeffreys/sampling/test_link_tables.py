import numpy as np
import pytest

from designpriors.families.links import LINKS
from designpriors.jeffreys.sampling.link_tables import CELLS_PER_UNIT, MAX_ETA, tabulate_link


@pytest.mark.parametrize("link", LINKS.values(), ids=list(LINKS))
def test_cubics_match_the_link_at_cell_midpoints(link):
    """The error of a Hermite cubic is largest at the midpoint of its cell."""
    cubics = tabulate_link(link).cubics
    tails = link.tails((np.arange(len(cubics)) + 0.5) / CELLS_PER_UNIT - MAX_ETA)
    expected = np.column_stack([tails.log_cdf, tails.log_sf, tails.weight])
    errors = np.abs(cubics @ 0.5 ** np.arange(4) - expected) / np.maximum(np.abs(expected), 1)
    assert errors.max() < 3e-8


@pytest.mark.parametrize("link", LINKS.values(), ids=list(LINKS))
def test_arc_length_increases_strictly_to_pi(link):
    arc_lengths = tabulate_link(link).arc_lengths
    assert (np.diff(arc_lengths) > 0).all()
    assert arc_lengths[-1] == pytest.approx(np.pi, abs=1e-6)
