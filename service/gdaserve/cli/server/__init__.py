"""Running the app under uvicorn. Nothing outside this package knows the server."""
