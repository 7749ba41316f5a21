"""`Story`, its recorded steps, and every file format."""
