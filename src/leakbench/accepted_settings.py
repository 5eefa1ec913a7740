"""Which of `Settings` the jobs take that run no whole campaign. Flags and functions both follow these lists."""

from leakbench.captures.settings import OPTIONS

_WITHOUT_TRACES = (
    *("board", "compiler", "opt", "define", "cflag", "exclude_file", "shares"),
    *("bench", "virtual", "wait_states", "masks", "clock", "bench_option", "seed"),
)
KAT = (*_WITHOUT_TRACES, "rounds")
COST = (*_WITHOUT_TRACES, "glitches", "message_bytes")
TIMING = (*_WITHOUT_TRACES, "traces", "message_bytes", "ad_bytes")
EXPORT = (
    *("board", "compiler", "define", "exclude_file", "shares"),
    *("bench", "clock", "bench_option", "seed", "message_bytes", "ad_bytes"),
)
KNOWN_VALUE = tuple(name for name in OPTIONS if name != "plan")  # these run plan random
