"""The bundled SQLite file."""
