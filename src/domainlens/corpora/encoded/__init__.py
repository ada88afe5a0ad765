"""Text as arrays of ids: all that training needs to know of a corpus."""
