"""Typed Kubeflow Pipelines components that run the same way on a cluster and on a laptop."""

__version__ = "0.1.0"
