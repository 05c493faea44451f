"""The dumps that a user ingested: where they are kept, their format, reading and writing."""
