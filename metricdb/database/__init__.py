"""The bundled database and the user's store."""
