"""Expressions, catalogues, the resolver and derivation from identities. Nothing here does I/O."""
