"""What several libraries read: format detection, compression and AnnData elements. Internal."""

__all__: list[str] = []
