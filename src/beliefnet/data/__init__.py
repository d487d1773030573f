"""Tables of data: files and frames in, labels out."""
