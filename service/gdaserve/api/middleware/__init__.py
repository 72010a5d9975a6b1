"""Plain ASGI middleware, one concern each. `app.py` puts them in order."""
