"""What a reviewer needs beside a call: the records that it names, and what to check.

Everything here is worked out from the session's log, with no knowledge of any business domain.
"""
