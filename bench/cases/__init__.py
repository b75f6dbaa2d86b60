"""One module of cases for each area. Each is found and imported by main.py."""
