"""Peak memory and CPU time of a simulated campaign as its traces and its message grow, each in a new process."""

import argparse
import json
import os
import subprocess
import sys


def measure(target, traces, message_bytes):
    command = [sys.executable, "-m", "leakbench", "tvla", target, "--json"]
    command += ["--traces", str(traces), "--message-bytes", str(message_bytes)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        result = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    return result["n_samples"], usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="paef-forkskinny-128-288:fixsliced")
    target = parser.parse_args().target
    measure(target, 100, 16)  # fills the build cache
    print("| Traces | Message bytes | Samples | Peak MiB | CPU seconds |\n|---|---|---|---|---|")
    for traces, message_bytes in ((10_000, 16), (100_000, 16), (1_000_000, 16), (10_000, 160), (10_000, 256)):
        samples, mebibytes, seconds = measure(target, traces, message_bytes)
        print(f"| {traces:,} | {message_bytes} | {samples:,} | {mebibytes:.0f} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
