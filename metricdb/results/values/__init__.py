"""From the rows of launches to named values."""
