"""The text under data/: its models, its lint rules and the build."""
