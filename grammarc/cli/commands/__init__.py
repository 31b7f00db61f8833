"""One file for each command. `grammarc/cli/app.py` lists them."""
