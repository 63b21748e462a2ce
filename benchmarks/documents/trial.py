"""One run of one system, in a process of its own: `SYSTEM NOTES STORE`. Prints its seconds."""

import sys
import time
from pathlib import Path

from benchmarks.documents.systems import SYSTEMS

if __name__ == "__main__":
    run = SYSTEMS[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]))
    began = time.perf_counter()
    run()
    print(time.perf_counter() - began)
