"""Internal file formats that several packages share: detection, compression, text, JSON, HDF5 and AnnData."""

__all__: list[str] = []
