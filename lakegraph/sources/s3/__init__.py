"""The S3 source, for Amazon S3 and compatible object stores."""
