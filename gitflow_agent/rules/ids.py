"""Ids that are all strings, and must never be taken for each other."""

from typing import NewType

CommitId = NewType("CommitId", str)
TreeId = NewType("TreeId", str)
TaskId = NewType("TaskId", str)
