"""What results say together: comparisons."""
