"""Readers that turn files, archives and downloads into documents by domain."""
