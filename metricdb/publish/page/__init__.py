"""What the HTML page holds. The library works out every answer here, so that templates/page has only to look it up."""
