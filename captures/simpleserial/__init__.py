"""The host's side of the firmware's protocol, over any byte pipe. See docs/protocol.md."""

from leakbench.captures.simpleserial.client import FirmwareClient, Identity, Result
from leakbench.captures.simpleserial.link import Link, LinkError, Pipe, StatusError
from leakbench.captures.simpleserial.process import ProcessPipe

__all__ = ["FirmwareClient", "Identity", "Link", "LinkError", "Pipe", "ProcessPipe", "Result", "StatusError"]
