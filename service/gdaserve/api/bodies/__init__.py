"""Reading bodies as they arrive. FastAPI's own parameters would first hold or spool all of one."""
