"""Directed acyclic graphs."""
