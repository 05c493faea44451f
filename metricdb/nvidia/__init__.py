"""The only code that loads NVIDIA's libraries or starts its programs."""
