"""From a signature to a kfp component; the two targets; generated files; submission. Internal."""

__all__: list[str] = []
