"""A queue as a table, the usual way, driven by pgbench."""

import subprocess
from pathlib import Path

from nodes import Postgres, programs
from rig import KIB, scratch, text_body

SCHEMA = "CREATE TABLE queue (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, body text)"

SEND = "INSERT INTO queue (body) SELECT :body FROM generate_series(1, {batch})"

# The lock is the lease and the commit the acknowledgement, so delivery is at least once.
RECEIVE = r"""
BEGIN;
WITH taken AS (
    DELETE FROM queue WHERE id = ANY (ARRAY(
        SELECT id FROM queue ORDER BY id FOR UPDATE SKIP LOCKED LIMIT {batch}))
    RETURNING body)
SELECT count(*) AS count, string_agg(body, '') AS bodies FROM taken \gset
COMMIT;
\if :count = 0
\sleep 1 ms
\endif
"""


def table_queue_per_second(postgres: Postgres, pairs: int, batch: int, seconds: int) -> float:
    """End to end, with that many producers and as many consumers, on a new table."""
    database = postgres.create_database()
    postgres.sql(SCHEMA, database)
    command = [programs() / "pgbench", "--no-vacuum", "--protocol=prepared", f"--client={pairs}"]
    command += [f"--time={seconds}", f"--define=body={text_body(KIB)}"]
    with scratch() as directory:
        clients = []
        for name, script in {"send": SEND, "receive": RECEIVE}.items():
            path = Path(directory, name)
            path.write_text(script.format(batch=batch))
            arguments = [*command, f"--file={path}", postgres.url(database)]
            # With no statistics yet, the planner would scan a table that it takes for empty.
            variables = {"PGOPTIONS": "-c enable_seqscan=off"}
            clients.append(subprocess.Popen(arguments, stdout=subprocess.DEVNULL, env=variables))
        if {client.wait() for client in clients} != {0}:
            raise RuntimeError("pgbench has failed")
    received = "SELECT last_value - (SELECT count(*) FROM queue) FROM queue_id_seq"
    per_second = int(postgres.sql(received, database)) / seconds
    postgres.drop_database(database)
    return per_second
