"""Makes the stored sample of a cluster's schema: make_schema.py VERSION.

HOLDFAST_BINARY names a Holdfast that writes that version. The sample is a dump of its database.
"""

import lzma
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "e2e"))

from cluster import Cluster  # noqa: E402
from native import Queue  # noqa: E402
from postgres import Postgres, programs  # noqa: E402
from test_cluster_schema import SAMPLE_BODIES, SAMPLE_PASSWORD  # noqa: E402


def make(version: int, directory: Path) -> None:
    env = {"HOLDFAST_ADMIN_PASSWORD": SAMPLE_PASSWORD}
    with Postgres() as postgres, Cluster(directory, postgres, env=env) as cluster:
        cluster.grow(1)
        queue = Queue(cluster.nodes[0].admin, "orders").define()
        queue.send(SAMPLE_BODIES[0])
        queue.send_all([{"body": body} for body in SAMPLE_BODIES[1:]])
        cluster.stop()
        dump = subprocess.check_output([programs() / "pg_dump", "--no-owner", cluster.url])
    # Older versions of psql do not know the commands that enclose a newer dump.
    lines = [line for line in dump.splitlines(keepends=True) if b"restrict " not in line[:12]]
    (HERE / f"schema-{version}.sql.xz").write_bytes(lzma.compress(b"".join(lines)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(int(sys.argv[1]), Path(scratch))
