"""The helpers for the entries of the config's `methods` list."""

from hypothesis import given, settings
from hypothesis import strategies as st

from designpriors.studies.comparison.methods import make_file_stem


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(min_size=1) | st.sampled_from(["a", "A", "a b", "../a"]), unique=True))
def test_file_stems_are_unique_and_portable(labels):
    stems = [make_file_stem({"label": label}) for label in labels]
    assert len(set(stems)) == len(labels)
    for stem in stems:
        assert stem.isascii()
        assert stem.replace("_", "").isalnum()
        assert stem == stem.lower()
