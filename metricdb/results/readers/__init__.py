"""One reader for each result format. They find rows of cells; they do no arithmetic."""
