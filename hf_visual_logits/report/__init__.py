"""What people look at: a story to send, the storyboard, and the page on which people judge stories."""
