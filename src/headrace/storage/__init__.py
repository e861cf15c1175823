"""Local paths, http(s), gs, s3 and minio behind one interface. Internal."""
