"""Stages, jobs and cells, and what the planners and workers of all tasks share."""
