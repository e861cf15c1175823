"""Rewrites compiled YAML around faults of Kubeflow's backend: `--target kubeflow`."""
