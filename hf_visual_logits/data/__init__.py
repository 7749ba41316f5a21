"""Photos, albums, corpora and stories, as they are kept in files."""
