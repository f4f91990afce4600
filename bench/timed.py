"""timed.py COMMAND...: runs it, then prints its seconds and peak memory in bytes as a last line on standard error.

A child's peak memory starts at its parent's, so the parent has to be a process as small as this one.
"""

import os
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
    print(time.perf_counter() - start, usage.ru_maxrss * 1024, file=sys.stderr)
    sys.exit(os.waitstatus_to_exitcode(status))
