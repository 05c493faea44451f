"""From a name and a GPU to a translation."""
