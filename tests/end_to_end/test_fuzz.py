import pytest

from tests.support.fuzzing import CLEAN, FUZZERS, attempt, whole_run


def test_the_seeds_are_valid():
    whole_run(CLEAN)


@pytest.mark.parametrize("name", FUZZERS)
def test_mutated_input_gives_a_value_or_our_error(name):
    accepted = [attempt(name, seed) for seed in range(300)]
    assert any(accepted), "the mutations never get past the first check"
