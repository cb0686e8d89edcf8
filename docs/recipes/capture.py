"""Captures RDMA rates around a block of Python. Run it as: python3 capture.py [DEVICES]"""

import contextlib
import ctypes as c
import sys
import time
from collections.abc import Iterator

Sample = tuple[int, str, int, str, float]  # Unix time in ns, device, port, metric, value
CALLBACK = c.CFUNCTYPE(None, c.c_void_p, c.c_uint64, c.c_char_p, c.c_uint32, c.c_char_p, c.c_double)

lib = c.CDLL("librdmatop.so.0")
lib.rdmatop_capture_start.argtypes = [c.c_uint64, c.c_char_p]
lib.rdmatop_capture_start.restype = c.c_void_p
lib.rdmatop_capture_for_each.argtypes = [c.c_void_p, CALLBACK, c.c_void_p]
lib.rdmatop_capture_error.argtypes = lib.rdmatop_capture_free.argtypes = [c.c_void_p]
lib.rdmatop_capture_error.restype = lib.rdmatop_last_error.restype = c.c_char_p


@contextlib.contextmanager
def capture(interval_us: int, devices: str = "") -> Iterator[list[Sample]]:
    """The list is filled in when the block ends."""
    samples: list[Sample] = []

    def keep(_: int, ts: int, device: bytes, port: int, metric: bytes, value: float) -> None:
        samples.append((ts, device.decode(errors="replace"), port, metric.decode(), value))

    handle = lib.rdmatop_capture_start(interval_us, devices.encode())
    if not handle:
        raise OSError(lib.rdmatop_last_error().decode())
    try:
        yield samples
        lib.rdmatop_capture_for_each(handle, CALLBACK(keep), None)
        if error := lib.rdmatop_capture_error(handle):
            raise OSError(error.decode())
    finally:
        lib.rdmatop_capture_free(handle)


if __name__ == "__main__":
    with capture(20_000, ",".join(sys.argv[1:])) as seen:
        time.sleep(0.5)  # the training step goes here
    rates = sorted(value for _, _, _, metric, value in seen if metric == "tx_gbps")
    print(f"median {rates[len(rates) // 2]:.0f} Gb/s" if rates else "no port counts bytes")
