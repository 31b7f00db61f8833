"""Long runs of `enforce`: records stream through in fixed chunks, in one process or on Ray Data."""

from grammarc_runtime.jobs.cluster import Cluster
from grammarc_runtime.jobs.job import Job, chunked
from grammarc_runtime.jobs.model_digest import model_digest
from grammarc_runtime.jobs.worker import Worker

__all__ = ["Cluster", "Job", "Worker", "chunked", "model_digest"]
