"""The scenario: its schema, and reading and writing it."""
