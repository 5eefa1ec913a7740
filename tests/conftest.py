import gc

import pytest
from hypothesis import settings

from tests.impatience import hurry_the_programmers

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

# With every library loaded, the collector's default pace takes a tenth of the tests' time.
gc.set_threshold(50_000, 20, 20)


@pytest.fixture(autouse=True, scope="session")
def impatient_programmers():
    hurry_the_programmers()
