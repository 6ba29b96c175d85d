"""What `dev.py` needs to run the tests on other platforms. It uses only the standard library."""
