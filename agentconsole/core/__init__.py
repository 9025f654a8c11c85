"""The base that every Django layer of the console shares."""
