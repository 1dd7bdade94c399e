"""One package per task, each with its planner, payloads, worker, tables and report section."""
