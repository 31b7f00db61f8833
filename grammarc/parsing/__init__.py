"""Parse trees, and the events that tell where each rule began and ended."""
