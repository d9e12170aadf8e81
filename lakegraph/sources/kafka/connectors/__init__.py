"""Works out what each class of Kafka Connect connector reads and writes."""
