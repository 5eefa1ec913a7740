import gc

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

# With every library loaded, the collector's default pace takes a tenth of the tests' time.
gc.set_threshold(50_000, 20, 20)
