"""Ordinary against pincer verification of CMAC and CCM on one core with AES-NI, and OpenSSL beside them."""

import re
import subprocess
import tempfile
from pathlib import Path

import leakbench
from tests.block_ciphers.host_program import compiler_command

OPENSSL = {"aes-cmac": ["-cmac", "aes-128-cbc"], "aes-ccm": ["-evp", "aes-128-ccm"]}
HEADLINE_BYTES = 1024


def verification_ticks(cipher: str) -> list[list[float]]:
    with tempfile.TemporaryDirectory() as name:
        program = Path(name) / "pincer"
        command, _ = compiler_command(f"{cipher}:pincer", Path(name))
        subprocess.run([*command, Path(__file__).with_suffix(".c"), "-o", program], check=True)
        return [
            list(map(float, line.split()))
            for line in subprocess.check_output([program], text=True).splitlines()
        ]


def openssl_ticks_per_byte(cipher: str) -> float:
    """`openssl speed` gives bytes per second of CPU time, and the counter ticks at the nominal clock."""
    arguments = ["openssl", "speed", "-mr", "-seconds", "2", "-bytes", str(HEADLINE_BYTES), *OPENSSL[cipher]]
    report = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout
    megahertz = re.findall(r"cpu MHz\s*: ([\d.]+)", Path("/proc/cpuinfo").read_text())[0]
    return float(megahertz) * 1e6 / float(re.findall(r"\+F:.*:([\d.]+)", report)[0])


def main() -> None:
    print(subprocess.check_output(["openssl", "version"], text=True).strip())
    for cipher in OPENSSL:
        print(f"{cipher}, ticks per byte: ordinary, pincer, ratio")
        for length, ordinary, pincer in verification_ticks(cipher):
            print(
                f"  {length:5.0f} bytes  {ordinary / length:5.2f}  {pincer / length:5.2f}  {ordinary / pincer:5.2f}"
            )
        costs = [
            leakbench.cost(f"{cipher}:{name}", board="host", lengths=[HEADLINE_BYTES])
            for name in ("aesni", "pincer")
        ]
        ordinary, pincer = (cost.decrypt.by_length[0].cycles / HEADLINE_BYTES for cost in costs)
        print(
            f"  {HEADLINE_BYTES:5} bytes  {ordinary:5.2f}  {pincer:5.2f}  {ordinary / pincer:5.2f}  with key set-up"
        )
        print(f"  {HEADLINE_BYTES:5} bytes  {openssl_ticks_per_byte(cipher):5.2f}  OpenSSL")


if __name__ == "__main__":
    main()
