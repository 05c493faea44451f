"""From names and architectures to translations and collection plans."""
