"""Adding a user's dumps to their store, and saying what changes."""
