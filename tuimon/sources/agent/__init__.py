"""The part that runs beside the files, here or on a remote host: standard library, Python 3.8."""
