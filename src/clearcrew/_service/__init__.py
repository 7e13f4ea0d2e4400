"""Runs that are submitted to a queue, and executed by a server or by workers.

- `service` checks a crew's inputs and queues its runs. `results` reads their state from the journal.
- An `Executor` gets each queued run to a `Runner`: in this process (`executor`), or on a worker (`temporal`
  and `worker`). The `Runner` leases the run and kicks the crew off. A run that keeps being in processes that
  die gets a process of its own (`isolation`).
- `http` and `client` are the two ways in: the HTTP API, and `Cluster` for Python.
- `dev_cluster` starts PostgreSQL and Temporal on this machine.
"""
