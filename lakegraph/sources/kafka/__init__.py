"""The Kafka source, which reads topics from their schemas and Kafka Connect connectors as jobs."""
