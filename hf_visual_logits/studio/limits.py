"""How much the studio takes. The page and docs/studio.md state these."""

MEGABYTE = 10**6

PHOTO_BYTES = 50 * MEGABYTE
STORY_FILE_BYTES = 200 * MEGABYTE
UPLOADS = 500  # of one story, as are the next two
SIDECARS = 2_000  # and names of pictures that cannot be told, such as raw files
STORY_BYTES = 2_000 * MEGABYTE
STUDIO_BYTES = 10_000 * MEGABYTE
STORIES = 1_000

STORY_PHOTOS = 300
CHARACTERS = 500
UNDO_STEPS = 100
OPEN_STORIES = 100  # in memory, with their steps to undo
