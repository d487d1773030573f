"""The `beliefnet` command: parse, call the library, show."""
