"""The browser app, in which photos become a story that can be corrected and sent."""
