from leakbench.captures.campaign import open_campaign
from leakbench.captures.settings import Settings

PORTABLE = "paef-forkskinny-128-192:portable"
VIRTUAL = {"bench": "chipwhisperer", "virtual": True}


def virtual_campaign(target=PORTABLE, traces=4, options=(), **settings):
    return open_campaign(
        target, Settings(**{**VIRTUAL, **settings}, traces=traces, bench_option=dict(options))
    )
