"""How much the studio takes. The page and docs/studio.md state these."""

MEGABYTE = 10**6

PHOTO_BYTES = 50 * MEGABYTE
STORY_BYTES = 200 * MEGABYTE  # The largest story file that the studio writes is about 170 MB.
TAB_FILES = 500
TAB_SIDECARS = 2_000  # and names of pictures that cannot be told, such as raw files
TAB_BYTES = 2_000 * MEGABYTE
STUDIO_BYTES = 10_000 * MEGABYTE

STORY_PHOTOS = 40
CHARACTERS = 500
UNDO_STEPS = 100

TABS = 100
IDLE_HOURS = 24
