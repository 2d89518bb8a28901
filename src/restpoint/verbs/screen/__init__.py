"""The verb `screen`: which series of a price log deserve a closer look."""
