"""Times a pose from an OpenIGTLink server, through `mivox track`, to a client, all on loopback."""

import socket
import subprocess
import sys
import tempfile
import time

import numpy as np
import pyigtl
from common import MIVOX, mivox

ANSWER_BYTES = 106


def main(device: str = "cpu") -> None:
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as server:
        mivox("track", folder, "--simulate", "--seconds", 30)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        source = f"igtl://127.0.0.1:{server.getsockname()[1]}"
        flags = [
            "--airway",
            f"{folder}/centreline.csv",
            "--poses",
            source,
            "--serve",
            str(port),
            "--timeout",
            "1",
        ]
        with (
            subprocess.Popen(
                [MIVOX, "track", f"{folder}/out", *flags, "--device", device], stdout=subprocess.DEVNULL
            ),
            server.accept()[0] as link,
            socket.create_connection(("127.0.0.1", port)) as client,
        ):
            waits = []
            for row in np.genfromtxt(f"{folder}/poses.csv", delimiter=",", skip_header=1):
                matrix = np.eye(4)
                matrix[:3, 2:] = np.c_[np.zeros(3), row[1:4]]
                message, start = (
                    pyigtl.TransformMessage(matrix, 1 + row[0], "Scope").pack(),
                    time.perf_counter(),
                )
                link.sendall(message)
                client.recv(ANSWER_BYTES, socket.MSG_WAITALL)
                waits.append(1e3 * (time.perf_counter() - start))
    print(f"median {np.median(waits):.2f} ms, 99th percentile {np.percentile(waits, 99):.2f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
