"""CPA on whole simulated traces at the default noise: unmasked builds must fall, and the masked one must not.

python -m benchmarks.key_recovery [--seed 0] [--only PATTERN]
"""

import argparse
import re
from tempfile import TemporaryDirectory

import leakbench

CAMPAIGNS = [
    ("paef-forkskinny-128-288:portable", {"traces": 10_000}),
    ("paef-forkskinny-128-256:portable", {"traces": 10_000}),
    ("paef-forkskinny-128-192:portable", {"traces": 10_000}),
    ("saef-forkskinny-128-256:portable", {"traces": 10_000}),
    ("saef-forkskinny-128-192:portable", {"traces": 10_000}),
    ("paef-forkskinny-64-192:portable", {"traces": 30_000}),
    ("paef-forkskinny-128-192:table4", {"traces": 3000}),
    # Without noise, and with a control that shows what the attack gets without the masks.
    ("paef-forkskinny-128-192:masked", {"traces": 20_000, "noise": 0, "rounds": "0:4"}),
    ("paef-forkskinny-128-192:masked", {"traces": 20_000, "noise": 0, "rounds": "0:4", "masks": False}),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="a regular expression that the target must match")
    arguments, surprises = parser.parse_args(), 0
    for target, options in (row for row in CAMPAIGNS if re.search(arguments.only, row[0])):
        with TemporaryDirectory() as store:
            leakbench.capture(target, out=store, plan="random", seed=arguments.seed, **options)
            result = leakbench.cpa(store)
        if target.endswith("masked"):  # it is bitsliced, so even without masks only most of its key falls
            surprises += result.right_bytes > 2 if options.get("masks", True) else result.right_bytes < 8
        else:
            surprises += not result.verified
        print(
            f"{target} {options}: verified {result.verified}, {result.right_bytes} bytes right, "
            f"candidate {result.keys_tried:,}; {result.model}",
            flush=True,
        )
    raise SystemExit(surprises > 0)


if __name__ == "__main__":
    main()
