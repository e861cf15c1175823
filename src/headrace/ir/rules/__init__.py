"""Finds, before a run, what Kubeflow or Vertex AI would refuse or would silently change."""
