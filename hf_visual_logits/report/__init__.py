"""Self-contained pages: the storyboard, and the page on which people judge stories."""
