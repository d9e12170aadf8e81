"""Reads the fields of topics from Avro, JSON Schema and Protobuf schemas."""
