"""The rules that allow, ask or deny."""
